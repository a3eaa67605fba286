"""From a valid spec to its cells, with every check that needs the grid's values."""
