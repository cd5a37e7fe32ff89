"""Where the table is, in a text file or among the cells of a sheet."""
