"""The game, written once and compiled for each kind of agent and world."""
