"""What a kernel is given, and where it keeps its numbers."""
