"""The arm families, one to a file."""
