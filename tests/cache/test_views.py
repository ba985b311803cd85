import pickle
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier
from unittest.mock import Mock

import diskcache
import pytest
from diskcache.core import MODE_PICKLE

from splitproof.cache.views import cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path))
    return tmp_path / "views"


class Touch:
    """Unpickling this creates a file, which shows that it was loaded."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def rewrite(folder, statement, *values):
    with closing(sqlite3.connect(folder / "cache.db")) as database, database:
        database.execute(statement, values)
        return database.execute("SELECT key FROM Cache").fetchone()[0]


def test_a_view_is_made_once_per_key(folder):
    made = []

    def make():
        made.append(1)
        return {"calls": len(made)}

    assert [cached(dict, make, key)["calls"] for key in "aab"] == [1, 1, 2]


def test_a_planted_pickle_is_not_loaded(folder, tmp_path):
    mark = tmp_path / "loaded"
    cached(dict, lambda: {"n": 1}, "key")
    key = rewrite(
        folder, "UPDATE Cache SET mode=?, value=?", MODE_PICKLE, pickle.dumps(Touch(mark))
    )
    with diskcache.Cache(folder) as stock:
        stock.get(key)
    assert mark.exists(), "the stock Disk should load it, or this test shows nothing"
    mark.unlink()

    assert cached(dict, lambda: {"n": 2}, "key") == {"n": 2}
    assert not mark.exists()


def test_a_row_that_names_a_file_does_not_get_it_deleted(folder, tmp_path):
    precious = tmp_path / "precious.csv"
    precious.touch()
    cached(dict, dict, "key")
    rewrite(folder, "UPDATE Cache SET filename=?, expire_time=1", str(precious))
    cached(dict, dict, "key")
    assert precious.exists()


@pytest.mark.parametrize("damage", ["database", "entry", "digit"])
def test_a_corrupt_cache_is_rebuilt(folder, damage):
    cached(dict, lambda: {"n": 1}, "key")
    if damage == "database":
        (folder / "cache.db").write_bytes(b"not a database" * 100)
    elif damage == "entry":
        rewrite(folder, "UPDATE Cache SET value='{'")
    else:
        rewrite(folder, "UPDATE Cache SET value=replace(value, ':1}', ':7}')")
    assert cached(dict, lambda: {"n": 2}, "key") == {"n": 2}
    assert cached(dict, lambda: {"n": 3}, "key") == {"n": 2}


def test_sessions_that_find_the_cache_deleted_rebuild_it_once(folder, monkeypatch):
    cached(dict, dict, "key")
    shutil.rmtree(folder)
    monkeypatch.setattr(shutil, "rmtree", wipe := Mock(wraps=shutil.rmtree))
    keys, together = range(8), Barrier(8)

    def look(n):
        together.wait()
        cached(dict, lambda: {"n": n}, n)

    with ThreadPoolExecutor(8) as sessions:
        list(sessions.map(look, keys))
    assert wipe.call_count == 1
    assert [cached(dict, dict, n) for n in keys] == [{"n": n} for n in keys]


def test_views_still_come_when_the_cache_cannot_be_written(folder):
    folder.write_text("a file in the folder's place")
    assert cached(dict, lambda: {"n": 1}, "key") == {"n": 1}
