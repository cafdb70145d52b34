"""From a scorecard to a dependency graph. It touches no data."""
