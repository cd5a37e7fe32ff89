"""Sources that are made from other sources: the same rows renamed, joined, chosen or lagged."""
