"""Packet traces from ns-3."""
