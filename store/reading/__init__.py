"""Choosing, reading and exporting an experiment's results."""
