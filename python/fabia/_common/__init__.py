"""Argument validation, errors and progress records, used by every other layer."""
