from itertools import count

import pytest
from desk import sealed

from splitproof.core.probes.probe import PROBES, context_of


@pytest.fixture
def ask(tmp_path):
    """Seals a frame and runs one probe on it."""
    numbers = count()

    def run(code, frame, **options):
        return PROBES[code](context_of(sealed(frame, tmp_path / str(next(numbers)), **options)))

    return run
