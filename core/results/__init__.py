"""What is measured, the statistics that merge, and the tables that they end in."""
