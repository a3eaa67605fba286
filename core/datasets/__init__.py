"""Users' own tables: reading their files, and turning their columns into the numbers that a game plays on."""
