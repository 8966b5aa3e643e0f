"""Datasets: their recipes, their Parquet form, and their release on the Hugging Face Hub."""

from tebench.data.catalog import DATASETS
from tebench.data.loading import load_dataset

__all__ = ["DATASETS", "load_dataset"]
