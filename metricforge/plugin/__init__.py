"""The plugin API, and finding plugins."""
