import itertools
from threading import Event

import pytest

from splitproof.core.common.parallel import beside


def test_work_beside_a_block_gives_its_result_or_its_error():
    with beside(lambda progress: 6 * 7) as answer:
        assert answer() == 42
    with beside(lambda progress: 1 / 0) as answer, pytest.raises(ZeroDivisionError):
        answer()


def test_endless_work_stops_when_the_block_fails():
    has_begun, has_stopped = Event(), Event()

    def endless(progress):
        has_begun.set()
        try:
            for step in itertools.count():
                progress("", step, 0)
        finally:
            has_stopped.set()

    with pytest.raises(KeyboardInterrupt), beside(endless):
        has_begun.wait()
        raise KeyboardInterrupt
    assert has_stopped.is_set()
