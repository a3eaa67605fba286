"""The agent: what it knows, how it chooses, and when it learns."""
