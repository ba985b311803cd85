import pytest
from desk import awkward_run


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("private-place")


@pytest.fixture(scope="package")
def run(folder):
    return awkward_run(folder)
