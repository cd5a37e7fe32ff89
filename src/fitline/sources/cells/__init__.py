"""What a cell is: a number, a date, a label or a gap."""
