"""Intervals and tests, from resampled states."""
