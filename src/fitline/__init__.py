"""Linear regression from a file of any size to an exact, checked, explained answer."""

__version__ = "0.1.0"
