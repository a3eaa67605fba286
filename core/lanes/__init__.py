"""Arithmetic on many runs at once. Python code that uses these values runs once, and leaves vector machine code."""
