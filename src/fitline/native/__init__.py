"""Running a loop as machine code. `loop.py` is the way in; the other files compile the code and keep it."""
