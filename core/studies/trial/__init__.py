"""Simulation with `looks`, a stretch of steps at a time."""
