"""Folders laid out as Hugging Face dataset repositories: Parquet configs and a card made from the data."""
