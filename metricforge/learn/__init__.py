"""The scikit-learn workflow: scorers, a splitter and walk-forward predictions."""
