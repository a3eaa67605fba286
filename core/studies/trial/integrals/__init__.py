"""Posterior probabilities, such as an arm's chance of being the best, by numerical integration."""
