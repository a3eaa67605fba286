"""From a policy's choice to each arm's share of a stretch."""
