"""Folds keep apart what their level says, by plain checks on the rows."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from splitproof.core import InputError, audit
from splitproof.core.splits.folds import LEVELS, make_folds, session_columns, sessions, why_not


def table(*runs, **columns):
    """Each run is a class, a device, a number of rows and perhaps a file."""
    rows = [(name, device, *(file or ["f"])) for name, device, n, *file in runs for _ in range(n)]
    schema = dict.fromkeys(["class", "device", "source_file"], pl.String)
    tags = pl.DataFrame(rows, schema, orient="row").with_columns(time=pl.lit(None, pl.Float64))
    return tags.with_columns(pl.Series(name, values) for name, values in columns.items())


def sides(folds, tags):
    return [(tags.filter(folds.train(k)), tags.filter(folds.test(k))) for k in range(folds.count)]


def shared(train, test, column):
    return set(train[column].drop_nulls()) & set(test[column].drop_nulls())


def noted(folds, words):
    return " ".join(note for note in folds.notes if words in note)


def assert_sound(folds, tags):
    tested = folds.fold >= 0
    assert set(folds.fold[tested]) == set(range(folds.count))
    assert ((folds.unit >= 0) == tested).all()
    assert len(set(zip(folds.unit, folds.fold, strict=True))) == len(set(folds.unit))
    assert set(folds.rule) == set(tags["class"])
    for k in range(folds.count):
        is_excluded = (folds.excluded >> np.uint64(k)) % 2 == 1
        assert (folds.train(k).astype(int) + folds.test(k) + is_excluded == 1).all()


def assert_strictest(folds, tags):
    assert_sound(folds, tags)
    assert (folds.fold >= 0).all()
    sizes = dict(tags["class"].value_counts().rows())
    for train, test in sides(folds, tags):
        for name, rule in folds.rule.items():
            trained, tested = (side.filter(pl.col("class") == name) for side in (train, test))
            assert sizes[name] == 1 or 10 * len(trained) >= sizes[name]
            if rule == "devices":
                assert not shared(trained, tested, "device") and not tested["device"].null_count()
            if rule == "files":
                seen = tested.filter(pl.col("source_file").is_in(set(trained["source_file"])))
                assert not shared(trained, seen, "device") and not seen["device"].null_count()
    whole = [name for name, rule in folds.rule.items() if rule == "devices"]
    placed = tags.with_columns(fold=folds.fold).filter(pl.col("class").is_in(whole))
    assert placed.n_unique(["device", "fold"]) == placed["device"].n_unique()


def synthetic(seed):
    """Lopsided classes, devices, files and sessions, with unknown devices and times in some."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 2, 3, 7, 11, 40, 300], rng.integers(1, 7))
    sizes[0] += 12

    def lopsided(most):
        kinds, evenness = rng.integers(1, most), rng.choice([0.1, 0.5, 3])
        draws = [rng.choice(kinds, n, p=rng.dirichlet([evenness] * kinds)) for n in sizes]
        return np.concatenate(draws)

    def blanked(values):
        return pl.Series(values).set(pl.Series(rng.random(rows) < rng.choice([0, 0, 0.1, 1])), None)

    rows = sizes.sum()
    return pl.DataFrame(
        {
            "class": np.repeat(np.arange(len(sizes)), sizes).astype(str),
            "device": blanked(lopsided(10).astype(str)),
            "source_file": lopsided(5).astype(str),
            "time": blanked(rng.integers(0, rng.choice([3, 10**6]), rows).astype(float)),
            "session": lopsided(rng.choice([3, 30, 3000])) - 1,
            "group": lopsided(9) - 1,
        }
    )[rng.permutation(rows)]


@pytest.mark.parametrize("seed", range(80))
def test_every_level_keeps_its_promise_on_lopsided_data(seed):
    tags, count = synthetic(seed), [2, 3, 5, 12][seed % 4]
    assert_strictest(make_folds("strictest", tags, count, seed), tags)
    for level in (level for level in LEVELS if not why_not(level, tags)):
        folds = make_folds(level, tags, count, seed)
        assert_sound(folds, tags)
        again = make_folds(level, tags, count, seed)
        assert (again.fold == folds.fold).all() and (again.excluded == folds.excluded).all()
        if level == "blocks":
            assert_strictest(folds, tags)
        for train, test in sides(folds, tags):
            if column := {"files": "source_file", "devices": "device", "group": "group"}.get(level):
                assert not set(train[column]) & set(test[column])
            if level == "future":
                for name, first in test.group_by("class").agg(pl.col("time").min()).rows():
                    assert train.filter(pl.col("class") == name)["time"].max() < first
            is_waived = noted(folds, "One session") or noted(folds, "session's other rows")
            if level in ("blocks", "future") and not is_waived:
                assert shared(train, test, "session") <= {-1}


@pytest.mark.parametrize(("most", "rule"), [(90, "devices"), (91, "blocks")])
def test_a_device_is_cut_only_above_nine_tenths_of_a_class(most, rule):
    tags = table(("dos", "a", most), ("dos", "b", 100 - most), ("ok", "a", 30), ("ok", "c", 30))
    folds = make_folds("strictest", tags)
    assert_strictest(folds, tags)
    assert folds.rule == {"dos": rule, "ok": "devices"}
    assert len(set(folds.fold[most:100])) == len(set(folds.fold[100:130])) == 1


@pytest.mark.parametrize(("count", "rules"), [(2, ["blocks"]), (3, [])])
def test_no_more_classes_give_up_their_devices_than_must(count, rules):
    """Each pair of three devices shares a class, so two folds cannot part all the pairs."""
    tags = table(*((pair, device, 50) for pair in ("ab", "bc", "ac") for device in pair))
    for seed in range(10):
        folds = make_folds("strictest", tags, count, seed)
        assert_strictest(folds, tags)
        assert [rule for rule in folds.rule.values() if rule != "devices"] == rules


def test_many_small_devices_stay_clear_of_one_with_nearly_all_of_a_class():
    small = [(name, f"d{n}", rows) for n in range(600) for name, rows in (("dos", 1), ("ok", 3))]
    tags = table(("dos", "big", 5_400), *small)
    assert make_folds("strictest", tags).rule == {"dos": "devices", "ok": "devices"}


def test_a_sole_sender_is_cut_by_file_where_it_has_several():
    tags = table(
        *(("dos", "a", 100, file) for file in "xyz"),
        *(("dos", "b", 2, file) for file in "xyz"),
        ("scan", "a", 95, "x"),
        ("scan", "a", 5, "y"),
    )
    folds = make_folds("strictest", tags)
    assert_strictest(folds, tags)
    assert folds.rule == {"dos": "files", "scan": "blocks"}


def test_rows_of_unknown_device_prove_nothing_about_devices():
    tags = table(("dos", "a", 50), ("dos", None, 50), ("ok", "b", 50), ("ok", "c", 50))
    folds = make_folds("strictest", tags)
    assert folds.rule == {"dos": "blocks", "ok": "devices"}
    assert noted(folds, "name no device").endswith("dos.")
    folds = make_folds("devices", tags)
    assert folds.count == 3 and (folds.fold[50:100] == -1).all()
    assert not any(folds.train(k)[50:100].any() for k in range(3))


def test_a_class_of_one_row_stays_with_its_device():
    folds = make_folds("strictest", table(("rare", "a", 1), ("ok", "a", 20), ("ok", "b", 20)))
    assert folds.count == 2 and folds.fold[0] == folds.fold[1] and noted(folds, "2 folds")


@pytest.mark.parametrize("level", ["strictest", "devices", "random", "blocks"])
def test_folds_are_balanced_and_follow_the_seed(level):
    rng = np.random.default_rng(0)
    tags = table(*((name, str(n), rng.integers(1, 20)) for name in "ab" for n in range(400)))
    found = [make_folds(level, tags, seed=seed).fold for seed in range(3)]
    for fold in found:
        shares = tags.with_columns(fold=fold).group_by("class", "fold").len()
        shares = shares.select(pl.col("len") / pl.col("len").sum().over("class"))["len"]
        assert shares.to_list() == pytest.approx([0.2] * 10, abs=0.02)
    # Not merely the same folds under other numbers.
    assert len(set(zip(*found, strict=True))) > 5


@pytest.mark.parametrize("is_timed", [True, False])
def test_blocks_are_consecutive_with_a_gap_of_one_percent(is_timed):
    place = np.random.default_rng(0).permutation(1000) if is_timed else np.arange(1000)
    tags = table(("a", None, 1000), **({"time": place * 1.0} if is_timed else {}))
    folds = make_folds("blocks", tags)
    assert (folds.unit == place // 200).all()
    for k in range(5):
        first = place[folds.test(k)].min()
        assert (folds.train(k) == ((place < first - 10) | (place >= first + 210))).all()
    assert bool(noted(folds, "no separation in time")) != is_timed


@pytest.mark.parametrize(("count", "units"), [(2, 6), (3, 6), (5, 5), (50, 50)])
def test_a_class_has_five_blocks_or_more(count, units):
    folds = make_folds("blocks", table(("a", None, 300)), count)
    assert len(set(folds.unit)) == units and set(np.bincount(folds.fold)) == {300 // count}


def test_sessions_stay_whole_and_leave_no_block_empty():
    session = np.array([0] * 45 + [1] * 40 + [2, 3, 4] * 5 + [-1] * 99 + [0])
    tags = table(("a", None, 100), ("b", None, 100), session=session)
    for seed in range(5):
        folds = make_folds("blocks", tags, seed=seed)
        assert (folds.unit[:100] == session[:100]).all()
        assert all(shared(*pair, "session") <= {-1} for pair in sides(folds, tags))


def test_a_session_of_two_classes_leaves_training_and_its_cost_is_named():
    time = np.arange(200.0)
    tags = table(("a", None, 100), ("b", None, 100), time=time, session=[1] * 40 + [-1] * 159 + [1])
    folds = make_folds("future", tags)
    assert list(np.flatnonzero(folds.train(0)[:100])) == list(range(40, 79))
    assert noted(folds, "over a quarter").endswith("of: a.")


@pytest.mark.parametrize("level", ["blocks", "strictest", "future"])
def test_a_flood_from_one_port_starves_no_class(level):
    tags = table(("flood", "a", 1000), session=[7] * 995 + [1] * 5, time=np.arange(1000.0))
    folds = make_folds(level, tags)
    assert all(folds.train(k).sum() >= 780 for k in range(folds.count))
    assert noted(folds, "One session").endswith("flood.")


def test_future_tests_the_latest_part_and_again_within_its_training():
    time = [*range(500), None, 9, 9, 9]
    tags = table(("a", None, 501), ("b", None, 3), time=pl.Series(time, dtype=pl.Float64))
    folds = make_folds("future", tags)
    assert folds.count == 1 and len(set(folds.unit[folds.test(0)])) == 5
    assert list(np.flatnonzero(folds.test(0))) == list(range(400, 500))
    assert list(np.flatnonzero(folds.train(0))) == [*range(395), 501, 502, 503]
    assert noted(folds, "nothing is tested").endswith("b.")
    inner = make_folds("future", tags.filter(folds.train(0)))
    assert list(np.flatnonzero(inner.test(0))) == list(range(316, 395))


def test_a_class_in_one_file_is_never_in_its_own_folds_training():
    tags = table(("a", None, 9, "x"), ("a", None, 9, "y"), ("b", None, 9, "z"))
    folds = make_folds("files", tags)
    assert folds.count == 3 and not folds.train(folds.fold[-1])[18:].any()
    assert noted(folds, "under 10%").endswith("b.")


@pytest.mark.parametrize(
    ("level", "words"),
    [
        ("files", "two files"),
        ("devices", "two devices"),
        ("future", "--time"),
        ("group", "--group"),
        ("device", "did you mean 'devices'"),
    ],
)
def test_an_impossible_level_is_refused_with_its_reason(level, words):
    tags = table(("a", "p", 9, "x"), ("b", "q", 9, "y"))
    with pytest.raises(InputError, match=words) as refusal:
        make_folds(level, tags)
    assert str(refusal.value) == why_not(level, tags)


@pytest.mark.parametrize(
    ("count", "words"), [(1, "2 to 50, not 1"), (51, "2 to 50, not 51"), (10, "10 folds.* are 9")]
)
def test_a_wrong_count_is_quoted_with_its_limit(count, words):
    with pytest.raises(InputError, match=words):
        make_folds("random", table(("a", None, 9)), count)


@pytest.mark.parametrize(
    "names", ["Src IP,Src Port,Dst IP,Dst Port", "srcip,sport,dstip,dsport", "a,b,c,d"]
)
def test_a_request_and_its_reply_are_one_session(names):
    names = names.split(",")
    rows = [("a", 1, "b", "80"), ("b", 80, "a", "1.0"), ("a", 2, "b", "80"), ("a", 80, "b", "1")]
    values = pl.DataFrame([*rows, ("a", 0, "b", "0"), ("a", 1, None, "80")], names, orient="row")
    card = SimpleNamespace(names=lambda *roles: names[::-1])
    found = sessions(card, values)
    if names[0] == "a":
        assert session_columns(card) == [] and list(found) == [-1] * 6
    else:
        assert session_columns(card) == names
        assert found[0] == found[1] and set(found[:4]) == {0, 1, 2} and list(found[4:]) == [-1, -1]


@pytest.mark.parametrize(
    ("name", "classes", "by_device"),
    [
        ("ton_iot", 10, 7),
        ("nf_ton_iot_v2", 7, 7),
        ("nf_bot_iot_v2", 5, 5),
        ("cicids2017_improved", 16, 3),
        ("iot23/csv_9_captures", 6, 4),
        ("unsw_nb15", 3, 3),
    ],
)
def test_every_real_class_is_tested_and_none_starved(real, tmp_path, name, classes, by_device):
    run = audit(real / name, tmp_path / "run")
    rows = run.rows(["train", "validation", "test", "quarantine"], session_columns(run.card))
    tags = rows.tags.with_columns(session=sessions(run.card, rows.values))
    names = tags["class"].value_counts().filter(pl.col("count") >= 10)["class"]
    assert len(names) == classes
    for seed in range(20):
        folds = make_folds("strictest", tags, seed=seed)
        assert sum(folds.rule[name] == "devices" for name in names) == by_device
    assert_strictest(folds, tags)
