"""The built-in policies, one to a file. They use the same toolkit as plug-ins."""
