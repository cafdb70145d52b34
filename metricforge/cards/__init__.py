"""Scorecards: their format, and loading them."""
