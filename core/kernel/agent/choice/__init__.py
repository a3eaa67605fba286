"""Picking an arm in each lane, and the random numbers for that."""
