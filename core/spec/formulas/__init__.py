"""A policy's formula and arithmetic in a number's place: reading and evaluating them."""
