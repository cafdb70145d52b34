"""Runs a plan over a panel. It names no metric."""
