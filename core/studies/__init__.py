"""The methods that answer a spec, one to a folder."""
