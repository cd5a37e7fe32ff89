"""The mergeable record of one pass over the data, and the kernels that fill it."""
