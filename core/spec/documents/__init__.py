"""A spec's JSON or YAML text: reading it, and finding and explaining its faults."""
