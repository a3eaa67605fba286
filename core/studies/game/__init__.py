"""Simulation, one step at a time."""
