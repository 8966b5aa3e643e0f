"""Ballast, TEBench's own method: one routing for many plausible next matrices."""
