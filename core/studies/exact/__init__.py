"""`method: exact`: expected values from the weights of all states, with no sampling."""
