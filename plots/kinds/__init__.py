"""The kinds of plot. `draw.py` has their register."""
