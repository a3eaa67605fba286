"""Raise this with any change that alters the bits of a result, or how an experiment is cut into chunks."""

ENGINE_VERSION = 1
