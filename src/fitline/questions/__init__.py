"""From an estimate to plain tables, one question a file. They are asked the same way of every method."""
