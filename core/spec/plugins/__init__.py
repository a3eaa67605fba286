"""Users' own policies: finding their code, and fingerprinting it."""
