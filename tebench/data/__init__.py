"""Datasets: their recipes, their Parquet form, and loading them by name, folder or Hub id."""

from tebench.data.catalog import DATASETS
from tebench.data.loading import load_dataset

__all__ = ["DATASETS", "load_dataset"]
