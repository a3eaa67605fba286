"""Playing programs on an NVIDIA GPU, one run in each thread."""
