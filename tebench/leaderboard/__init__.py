"""Entries: made from a finished run, validated as data, ranked, and rendered as a site."""
