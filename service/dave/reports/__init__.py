"""Counts over time, from the tallies or from the stored paths."""
