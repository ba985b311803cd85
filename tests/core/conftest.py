import pytest
from input import put, read


@pytest.fixture
def opened(tmp_path):
    """Writes one file and reads it."""
    return lambda content, name="data.csv", **options: read(
        put(tmp_path / name, content), **options
    )
