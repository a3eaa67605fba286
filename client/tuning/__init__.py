"""Searching an axis, in rounds of ordinary experiments."""
