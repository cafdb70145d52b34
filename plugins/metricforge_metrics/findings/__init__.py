"""The sentences that open every result."""
