"""Compiling Python to machine code, and keeping that code."""
