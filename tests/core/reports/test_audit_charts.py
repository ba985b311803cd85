"""The charts of a dataset, its split, gates and features: their numbers, and that they draw."""

import json
from types import SimpleNamespace

import pytest
import vl_convert
from engine import ROLES, from_counts, previewed, traffic

from splitproof.core import audit
from splitproof.core.features.measures import Estimate
from splitproof.core.reports.charts import data, gates
from splitproof.core.reports.charts.style import heatmap
from splitproof.core.runs.baselines import COMPARED
from splitproof.core.runs.config import Config
from splitproof.core.runs.preview import guard_sweep, threshold_grid


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rows = traffic(9, 90, ("benign", "<b>x", "a.b[0]")).rename({"size": "it's \\ <odd>"})
    return audit(rows, tmp_path_factory.mktemp("charts") / "run", guards={"fdss": 2}, **ROLES)


def rows_of(chart):
    return max(chart.to_dict()["datasets"].values(), key=len)


def test_every_chart_is_valid_and_draws_names_as_text(run):
    measured, cells = run.measurements, run.dataset_index().cells
    grid = threshold_grid(measured, run.config, {"ais": [0, 1], "fdss": [0, 1]})
    charts = {
        "&lt;b&gt;x": [
            data.devices_by_class(cells),
            data.class_sizes(cells),
            data.classes_by_split(measured.split),
            data.family_mix(measured.split),
        ],
        "d03": [data.device_sizes(cells), data.devices_by_split(measured.split)],
        "&lt;odd&gt;": [
            data.utility_against_device(measured),
            data.drift_by_split(measured, 0.02),
            data.correlation(run.context.health),
            data.outliers(run.context.health),
        ],
        "Family balance": [
            gates.threshold_map(grid, "ais", "fdss", by_verdict=True),
            gates.threshold_sweep(grid, "ais"),
            gates.baseline_comparison(run.context.baselines, run.judgement),
        ],
        "Signal kept": [
            gates.guard_frontier(guard_sweep(measured, run.config, "dfdi", [0, 1]), "dfdi", 0.1)
        ],
    }
    for text, made in charts.items():
        for chart in made:
            assert text in vl_convert.vegalite_to_svg(chart.to_dict())


def test_a_run_stores_the_figures_that_the_pages_draw(run):
    registry = json.loads((run.path / "figures/registry.json").read_text())
    specs = {
        entry["file"]: json.loads((run.path / entry["file"]).read_text()) for entry in registry
    }
    for spec in specs.values():
        assert spec["title"].replace("'", "") in vl_convert.vegalite_to_svg(spec).replace("'", "")
    stored = specs["figures/families.vl.json"]["data"]["values"]
    assert stored == rows_of(data.family_mix(run.measurements.split))


def test_the_family_mix_is_each_splits_share_of_known_rows():
    mix = {"benign": 30, "dos": 10, "scan": 60}
    counts = {(device, name): rows for device in "abc" for name, rows in mix.items()}
    facts = previewed(from_counts(counts), holdout="scan").measurements.split
    found = {(row["row"], row["column"]): row["value"] for row in rows_of(data.family_mix(facts))}
    assert found == {
        (family, name): share
        for family, share in (("benign", 0.75), ("dos", 0.25))
        for name in ("train", "validation", "test")
    }


def test_the_threshold_map_says_which_of_two_gates_pass(run):
    grid = threshold_grid(run.measurements, Config(), {"feature_support": [1, 9], "fdss": [0, 2]})
    chart = gates.threshold_map(grid, "feature_support", "fdss", by_verdict=False)
    assert {(row["x"], row["y"]): row["text"] for row in rows_of(chart)} == {
        ("1", "2"): "✓",
        ("9", "2"): "½",
        ("1", "0"): "½",
        ("9", "0"): "✕",
    }


def test_a_heatmap_leaves_missing_cells_empty_and_still_names_them():
    cells = [("a", "x", 5), ("a", "y", 0), ("lonely", "x", None)]
    chart = heatmap(cells, row="Row", column="Column", value="Rows", scale="log")
    assert rows_of(chart) == [{"row": "a", "column": "x", "value": 5}]
    assert "lonely" in vl_convert.vegalite_to_svg(chart.to_dict())


def test_a_drift_that_was_not_measured_is_not_drawn_as_zero(run):
    drift = {"validation": Estimate(value=0.3), "test": Estimate(value=None)}
    changed = [f.model_copy(update={"emitted_drift": drift}) for f in run.measurements.features]
    measured = run.measurements.model_copy(update={"features": changed})
    drawn = rows_of(data.drift_by_split(measured, 0.02))
    assert {(row["split"], row["drift"]) for row in drawn} == {("validation", 0.3)}


def test_the_baselines_show_a_near_miss_with_its_unit(run):
    result = run.judgement.gates["zero_day_purity"]
    values = dict.fromkeys(COMPARED) | {"zero_day_purity": 99.98}
    baseline = SimpleNamespace(name="random", title="Random", spread=lambda n: (values[n], None))
    drawn = rows_of(gates.baseline_comparison([baseline], run.judgement))
    assert result.threshold == 100
    assert "✕\u200299.98%" in [row["text"] for row in drawn]
