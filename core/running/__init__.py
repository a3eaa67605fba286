"""An experiment as work: its plan, its chunks, and the rounds that end in its tables."""
