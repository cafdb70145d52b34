"""Questions asked of a finished result: curves, alignment, degradation, model choice."""
