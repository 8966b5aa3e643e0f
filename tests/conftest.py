import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Set before anything imports these libraries: tests touch neither the user's caches nor the network.
os.environ["TEBENCH_CACHE"] = os.environ.get("TEBENCH_TEST_CACHE") or str(
    Path(__file__).parents[1] / ".pytest_cache" / "tebench"
)
_hugging_face_home = tempfile.TemporaryDirectory(prefix="tebench-tests-")
os.environ["HF_HOME"] = _hugging_face_home.name
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
# Test workers already take a core each.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-sources", action="store_true", help="fail tests that skip for want of data")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (
        report.skipped
        and item.config.getoption("require_sources")
        and "TEBENCH_SOURCES" in str(report.longrepr)
    ):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session")
def sources():
    """The folder of raw downloads."""
    if os.environ.get("TEBENCH_SOURCES"):
        return Path(os.environ["TEBENCH_SOURCES"])
    pytest.skip("needs TEBENCH_SOURCES")


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return its exit status, standard output and standard error."""
    from tebench.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
