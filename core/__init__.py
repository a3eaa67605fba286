"""Specs, grids, the kernel and statistics. Knows nothing of the web, queues or databases."""
