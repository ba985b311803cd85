from pathlib import Path

import pytest
from hypothesis import settings

from splitproof.core.common.runtime import tune_process

# Before any test imports numpy, so that tests and the commands they start use the same kernels.
tune_process()

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    # Each file goes to one worker, and the other would stand idle if the longest came last.
    items.sort(key=lambda item: item.path.name != "test_docs.py")
    if not config.getoption("--slow"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Tests never touch the user's workspace."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLITPROOF_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def real():
    """The folder of real samples, which their licences keep out of this repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real samples are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def quick_compilation():
    """For tests that train networks on so few rows that compiling them takes longest."""
    jax = pytest.importorskip("jax", reason="the extra `deep` is not installed")
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(autouse=True)
def thread_settings(monkeypatch):
    """A Dask cluster leaves these set, and the next test's commands would then round otherwise."""
    for name in "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
