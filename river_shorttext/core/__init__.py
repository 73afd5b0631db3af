"""Groundwork that knows nothing about text: compiling, vector arithmetic, state and checks."""
