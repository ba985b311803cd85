import numpy as np
import polars as pl
import pytest
from engine import ROLES, assignments, previewed, traffic
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from splitproof.core import audit
from splitproof.core.features.preprocessing import Preprocessor
from splitproof.core.features.selection import Guards, suggest_guards

DEVICE = pl.col("device").str.slice(1).cast(float)
POSITION = pl.int_range(pl.len())


def causes(frame, **options):
    return {c.name: c.cause for c in previewed(frame, **options).measurements.selection}


def test_each_guard_drops_its_feature_with_a_reason():
    frame = traffic().with_columns(
        ttl=DEVICE % 5,
        flat=-1.0,
        gaps=pl.when(POSITION % 4 == 0).then("size"),
        skew=pl.col("noise") + DEVICE / 100,
    )
    expected = {
        "size": "retained",
        "ttl": "device",
        "flat": "constant",
        "gaps": "missing",
        "skew": "drift",
    }
    assert expected.items() <= causes(frame).items()
    assert causes(frame, guards={"dfdi": 1, "fdss": 2}, max_features=1)["skew"] == "rank"


def test_a_fingerprint_on_few_rows_is_caught():
    """With plain quantile bins, the zeros would swallow it and score near 0."""
    marked = pl.when(POSITION % 400 < 6).then(DEVICE + 1).otherwise(0)
    measured = previewed(traffic().with_columns(mark=marked), guards={"fdss": 2}).measurements
    assert next(f for f in measured.features if f.name == "mark").device.value > 0.3
    assert "mark" not in measured.retained


def test_a_threshold_never_changes_the_selection():
    frame = traffic().with_columns(ttl=DEVICE % 5)
    assert causes(frame, thresholds={"dfdi": 1, "fdss": 2}) == causes(frame)


def test_test_rows_change_neither_the_features_nor_the_preprocessor(tmp_path):
    frame = traffic().with_columns(
        proto=pl.when(POSITION % 2 == 0).then(pl.lit("tcp")).otherwise(pl.lit("udp"))
    )
    options = {"guards": {"fdss": 0.1}, **ROLES}
    first = audit(frame, tmp_path / "first", **options)
    in_test = pl.lit(assignments(first)["split"] == "test")
    changed = frame.with_columns(
        size=pl.when(in_test).then(1e9).otherwise("size"),
        noise=pl.when(in_test).then(None).otherwise("noise"),
        proto=pl.when(in_test).then(pl.lit("gre")).otherwise("proto"),
    )
    second = audit(changed, tmp_path / "second", **options)
    assert sorted(first.retained) == ["noise", "proto", "size"]
    assert second.measurements.selection == first.measurements.selection
    assert second.preprocessor == first.preprocessor
    assert suggest_guards(second.measurements.features, Guards(fdss=0)) == suggest_guards(
        first.measurements.features, Guards(fdss=0)
    )
    # A column that test lacks altogether has no drift to measure, and must not pass.
    assert second.judgement.gates["fdss"].status == "NOT_CHECKED"


def test_suggested_guards_keep_what_they_promise():
    frame = traffic().with_columns(size=pl.col("size") + DEVICE / 50)
    before = previewed(frame)
    assert before.judgement.gates["signal_retention"].status == "FAIL"
    suggestion = suggest_guards(before.measurements.features, Guards())[0]
    after = previewed(frame, guards=suggestion.guards)
    assert after.judgement.gates["signal_retention"].value == suggestion.signal_retention == 1
    assert suggestion.options in before.judgement.gates["signal_retention"].advice


@given(st.integers(0, 10**6))
def test_the_preprocessor_equals_the_scikit_learn_recipe(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(0, 3, 1500)
    values[rng.integers(0, 1500, 90)] = np.resize([np.nan, np.inf, -np.inf], 90)
    finite = np.where(np.isfinite(values), values, np.nan)[:, None]
    imputed = SimpleImputer(strategy="median").fit(finite[:1000]).transform(finite)
    clipped = np.clip(imputed, *np.quantile(imputed[:1000], [0.001, 0.999]))
    expected = StandardScaler().fit(clipped[:1000]).transform(clipped)
    frame = pl.DataFrame({"x": values})
    np.testing.assert_allclose(Preprocessor.fit(frame[:1000]).transform(frame), expected, atol=1e-9)


def test_clipping_never_flattens_a_rare_flag():
    frame = pl.DataFrame({"flag": [1.0] + [0.0] * 4999})
    assert Preprocessor.fit(frame).transform(frame).std() == pytest.approx(1)


def test_huge_values_do_not_overflow_and_the_json_gives_the_same_output():
    frame = pl.DataFrame(
        {"x": [1e39, -1e308, 1e308, float("inf"), None], "y": ["a", None, "b", "a", "a"]}
    )
    fitted = Preprocessor.fit(frame)
    stored = Preprocessor.model_validate_json(fitted.model_dump_json())
    assert np.isfinite(fitted.transform(frame)).all()
    np.testing.assert_array_equal(stored.transform(frame), fitted.transform(frame))
    assert stored.transform(pl.DataFrame({"x": [0.0], "y": ["new"]}))[0, 1:].tolist() == [0, 0, 0]


def test_health_counts_missing_values_outliers_and_correlation(tmp_path):
    frame = traffic().with_columns(
        double=pl.col("size") * 2,
        spiky=pl.when(POSITION % 100 == 0)
        .then(99.0)
        .when(POSITION % 10 == 5)
        .then(None)
        .otherwise(POSITION % 4),
    )
    health = audit(frame, tmp_path / "run", **ROLES).context.health
    spiky = next(feature for feature in health.features if feature.name == "spiky")
    assert spiky.missing == pytest.approx(dict.fromkeys(["train", "validation", "test"], 0.1))
    assert [spiky.iqr_outliers, spiky.z_outliers, spiky.mad_outliers] == pytest.approx([1 / 90] * 3)
    assert health.summary["high_correlation_pairs"] == 1
