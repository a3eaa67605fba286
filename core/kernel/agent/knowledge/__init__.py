"""What an agent has learnt: each arm's estimates and posterior, the context's model, and recent pulls."""
