"""The `datasets` builder of every named series, and its run into TEBench's cache."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import datasets
import pyarrow as pa
from filelock import FileLock

from tebench.core.dataset import Dataset
from tebench.data.catalog import DATASETS
from tebench.data.tables import SPLITS, split_table, write_matrices, write_network


class TrafficMatrices(datasets.ArrowBasedBuilder):
    """`TrafficMatrices("abilene")`, then `download_and_prepare()` and `as_dataset()`."""

    BUILDER_CONFIGS: ClassVar = [datasets.BuilderConfig(name=name) for name in DATASETS]

    def __init__(self, config_name: str, **options: Any) -> None:
        # The cache of `datasets` would otherwise go on serving the rows of an older recipe.
        key = DATASETS[config_name].key()
        super().__init__(dataset_name="tebench_traffic", config_name=config_name, hash=key, **options)

    @cached_property
    def made(self) -> Dataset:
        return DATASETS[self.config.name].make(self.config.name)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description=f"TEBench's traffic-matrix series {self.config.name}")

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        # Made here, because `datasets` hides the cause of an error in `_generate_tables`.
        return [datasets.SplitGenerator(split, {"dataset": self.made, "split": split}) for split in SPLITS]

    def _generate_tables(self, dataset: Dataset, split: str) -> Iterator[tuple[Any, pa.Table]]:
        yield datasets.builder.Key(0, 0), split_table(dataset, split)


def build_once(name: str, folder: Path) -> None:
    """Of several processes one builds and the others wait. The folder appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{name}.lock")):
        if folder.is_dir():
            return
        with tempfile.TemporaryDirectory(prefix=".build-", dir=folder.parent) as scratch, _no_progress_bars():
            builder = TrafficMatrices(name, cache_dir=scratch)
            builder.download_and_prepare()
            built = Path(scratch, "parquet")
            built.mkdir()
            for split in SPLITS:
                table = builder.as_dataset(split, in_memory=True).data.table
                write_matrices(table.replace_schema_metadata(), built / f"{split}.parquet")
            write_network(builder.made, built)
            built.rename(folder)


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    were_on = not datasets.are_progress_bars_disabled()
    datasets.disable_progress_bars()
    try:
        yield
    finally:
        if were_on:
            datasets.enable_progress_bars()
