"""Fast, reproducible simulation of multi-armed bandits."""
