"""Conversion between user data and the inputs and outputs of the C++ core."""
