"""The Python door: every command as a function. The command line calls these and nothing else."""
