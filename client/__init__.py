"""The Python interface: the same handle on an experiment, whether it runs here or on a server."""
