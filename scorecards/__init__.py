"""The built-in scorecards."""
