"""The pages Evaluate, Models and Leakage, and the answers above them."""

import engine
import polars as pl
import pytest
from headless import opened
from models import traffic
from streamlit.testing.v1 import AppTest

from splitproof.core import audit, bench, evaluate
from splitproof.core.gates.verdict import PARTS
from splitproof.pages.parts.show import page_file
from splitproof.pages.parts.text import advice


def field(widgets, label):
    return next(one for one in widgets if one.label == label)


def on_tab(app: AppTest, first, tab):
    app.session_state[f"tabs:{first}"] = tab
    return app.run()


def answers(app):
    return [
        one.value
        for one in app.markdown
        if any(f"{p.title}: " in one.value for p in PARTS.values())
    ]


def test_the_form_gives_its_command_and_a_refresh_keeps_it(run):
    app = opened("evaluate", run="run")
    field(app.selectbox, "Task").set_value("binary").run()
    field(app.multiselect, "Levels").set_value(["strictest"]).run()
    field(app.multiselect, "Group by").set_value(["device"]).run()
    field(app.multiselect, "Holdout classes").set_value([]).run()
    field(app.number_input, "Folds").set_value(3).run()
    field(app.text_input, "Your own model").set_value("mine:make").run()
    expected = (
        "splitproof evaluate runs/run --model lightgbm --model mine:make --task binary --holdout "
        "none --level strictest --level group --group device --folds 3"
    )
    assert app.code[0].value == expected
    assert opened("evaluate", **app.query_params).code[0].value == expected
    assert "mine" not in str(app.query_params)


@pytest.mark.parametrize(
    ("query", "own", "message"),
    [
        ({"e.models": "none"}, "", "Choose a model"),
        ({"e.levels": "group"}, "", "needs a column"),
        ({"e.features": "listed"}, "", "at least one column"),
        ({}, "make_model", "Write it as module"),
        ({}, "missing.py:make", "no file or folder"),
    ],
)
def test_a_wrong_choice_is_refused_before_a_job_starts(run, query, own, message):
    app = opened("evaluate", run="run", **query)
    field(app.text_input, "Your own model").set_value(own).run()
    [error] = app.error
    assert message in error.value
    assert field(app.button, "Evaluate").disabled


def test_every_tab_of_an_evaluation_shows_its_stored_figures(run):
    stored = evaluate(run, "logistic", levels=["random", "devices"], folds=3)
    for tab in "Levels", "Confusion", "False alarms", "Holdouts", "Folds", "Export", "Classes":
        app = opened("evaluate", run="run", **{"e.tab": tab, "e.level": "random"})
        assert next(one for one in app.tabs if one.label == tab).children
    usual, honest = stored.result("random").with_twins, stored.result("devices").metrics
    assert [one.value for one in app.metric[:2]] == [
        f"{m['macro_f1']:.2f}" for m in (usual, honest)
    ]
    classes = stored.result("random").classes.values()
    assert list(app.dataframe[0].value["Training rows"]) == [one.train_rows for one in classes]


def test_random_folds_alone_give_no_honest_figure(run):
    evaluate(run, "logistic", levels="random", folds=2)
    assert field(opened("evaluate", run="run").metric, "Honest figure").value == "\N{EN DASH}"


def test_the_holdouts_catch_follows_one_threshold_on_both_tabs(work):
    run = audit(traffic(1200), work / "runs/run", holdout=["distant"])
    stored = bench(run, "logistic", features="all")
    result = stored.results[0]
    rows = pl.read_parquet(stored.predictions_file(result.predictions))
    scores = rows.filter(holdout=True)["score"]
    app = opened("models", run="run")

    def caught(tab):
        return on_tab(app, "Leaderboard", tab).dataframe[0].value["Caught at this threshold"][0]

    suggested = (scores > result.suggested_threshold).mean()
    assert caught("Operating point") == pytest.approx(suggested)
    moved = round(scores.quantile(0.6), 3)
    assert abs((scores > moved).mean() - suggested) > 0.05
    app.slider[0].set_value(moved)
    assert caught("Operating point") == pytest.approx((scores > moved).mean())
    on_tab(app, "Leaderboard", "Confusion")
    assert caught("Open set") == pytest.approx((scores > moved).mean())


def test_the_answers_follow_a_what_if(work):
    audit(engine.traffic(), work / "runs/run", **engine.ROLES)
    assert "Leakage: Pass" in answers(opened("evaluate", run="run"))[0]
    assert "Leakage: Pass" in answers(opened("gates", run="run"))[0]
    assert "Leakage: Fail" in answers(opened("gates", run="run", split="random"))[0]


def test_a_run_with_forged_rows_shows_no_verdict(run):
    shard = next(run.path.glob("data/**/*.parquet"))
    pl.read_parquet(shard).slice(1).write_parquet(shard)
    engine.update_manifest(run.path)
    app = opened("runs", run="run")
    assert "has changed since" in app.error[0].value and not answers(app)
    for page in "evaluate", "leakage", "models":
        app.switch_page(page_file(page)).run()
        assert "has changed since" in app.exception[0].message and not answers(app)


def test_advice_names_controls_in_place_of_options():
    said = advice("Try --guard dfdi=0.25 --guard fdss=0.63. `splitproof cross` tests that.")
    assert said.replace("\\", "") == (
        "Try the dfdi guard at 0.25 and the fdss guard at 0.63. The Cross-dataset page tests that."
    )


@pytest.mark.parametrize("page", ["overview", "evaluate"])
def test_disclosures_stand_beside_the_verdict(work, page):
    audit(work / "flows.csv", work / "runs/run", drop=["noise"], **engine.ROLES)
    assert any("dropped by hand" in one.value for one in opened(page, run="run").caption)
