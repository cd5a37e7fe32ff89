"""From terms and a partition to numbers, and the learned encoding of labels."""
