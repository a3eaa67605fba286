"""The one way in for the API and embedded use, and the scheduler behind it."""
