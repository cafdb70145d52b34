"""From the caller's tables to a checked panel in date order."""
