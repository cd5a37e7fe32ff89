"""One format a file: each gives a `Reader`, and `known.py` tells which a file is."""
