"""Converts DataFrames to plain lists for comparison."""


def get_cells(frame):
    """Return the rows of `frame` as lists, with None for a missing cell."""
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
