"""One self-contained page that tells what an experiment found, for someone who knows no bandits."""
