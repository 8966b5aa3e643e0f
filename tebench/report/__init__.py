"""Figures, tables and a page from saved results."""
