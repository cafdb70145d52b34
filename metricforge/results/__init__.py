"""What an evaluation returns, and its text forms."""
