"""Absorbed effects: from the sums of each level to the sums that are left once the levels are taken out."""
