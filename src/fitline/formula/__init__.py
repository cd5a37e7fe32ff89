"""Text to a tree, and a tree to terms. Nothing here sees data, and nothing is ever evaluated as Python."""
