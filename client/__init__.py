"""The Python interface: the same handle on an experiment, whether it runs here or on a server.

Arrow, pandas, xarray and the plots are imported where they are used, so that submitting and waiting do not load them.
"""
