"""Runs a function over a source's partitions, and merges the results: on threads or on Dask, with progress."""
