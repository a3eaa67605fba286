"""The arms: what they pay, and how they change."""
