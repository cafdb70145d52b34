"""Joins a plan to data: which columns, which classes, which models, and scanning them."""
