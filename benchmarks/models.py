"""The five classical models against a plain pandas and scikit-learn recipe, and the slider.

The recipe's exact SVM takes minutes, so it is stopped early unless `--whole` is given. The
recipe's time is then a lower bound.
"""

import multiprocessing
import shutil
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier
from measuring import main, samples, sized
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from splitproof import core
from splitproof.core.models.results import list_benches

SVM_SECONDS = sized(60)
SAMPLE = sized(200_000)
RECIPE = {
    "logistic": LogisticRegression(max_iter=1000),
    "forest": RandomForestClassifier(n_jobs=-1, random_state=0),
    "xgboost": XGBClassifier(),
    "lightgbm": LGBMClassifier(verbosity=-1),
    "svm": SVC(cache_size=1000),
}


def run(bench):
    for source in samples("ton_iot"):
        compare(bench, source)


def compare(bench, source):
    sealed = core.audit(source, bench.fresh("runs") / "run", split="random")
    ours, result = bench.call(lambda: core.bench(sealed, features="all", sample=SAMPLE))
    bench.report(
        f"bench, {SAMPLE:,} rows of TON_IoT", seconds=ours, overhead=overhead(result, ours)
    )

    copy = shutil.copytree(sealed.path, bench.fresh(), ignore=shutil.ignore_patterns("models"))
    cold = bench.splitproof("bench", copy, "--features", "all", "--sample", SAMPLE)
    share = overhead(list_benches(copy)[0], cold.seconds)
    bench.report("the same as a command, with its imports", time=cold, overhead=share)
    bench.report("operating-point slider", median_ms=slider_ms(bench, sealed))

    plain, (train, y, test, truth) = bench.call(lambda: prepared(source, sealed))
    for one in result.results:
        work = partial(answers, one.model, train, y, test)
        if one.model == "svm" and "--whole" not in sys.argv:
            work = partial(within_time, work)
        seconds, predicted = bench.call(work)
        plain += seconds
        score = (
            "stopped" if predicted is None else f"{f1_score(truth, predicted, average='macro'):.4f}"
        )
        bench.report(
            one.model,
            seconds=one.cost.fit_seconds + one.cost.predict_seconds,
            recipe_seconds=seconds,
            macro_f1=f"{one.metrics['macro_f1']:.4f}",
            recipe_macro_f1=score,
        )
    bench.report("bench against the recipe", recipe_seconds=plain, ratio=ours / plain)


def answers(model, train, y, test):
    return RECIPE[model].fit(train, y).predict(test)


def within_time(work):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(work).get(SVM_SECONDS)
        except multiprocessing.TimeoutError:
            return None


def overhead(result, seconds):
    """The share of the time that went to anything but fitting and predicting."""
    return 1 - sum(r.cost.fit_seconds + r.cost.predict_seconds for r in result.results) / seconds


def prepared(source, sealed):
    """The paper's preprocessing, on the very rows that `bench` samples."""
    frame = pd.read_parquet(source)
    text = [c.name for c in sealed.card.columns if c.role == "feature" and c.kind == "text"]
    numbers = [name for name in sealed.candidates if name not in text]
    frame[numbers] = frame[numbers].apply(pd.to_numeric, errors="coerce")
    train, test = (
        frame.iloc[sealed.rows(split, limit=limit).tags["source_row"].to_numpy()]
        for split, limit in (("train", SAMPLE * 70 // 100), ("test", SAMPLE * 15 // 100))
    )
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text),
    )
    return columns.fit_transform(train), train["label"], columns.transform(test), test["label"]


def slider_ms(bench, sealed):
    """From a key press in Chromium until the confusion matrix shows other numbers."""
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
    from dashboard import serving, settle, visit
    from playwright.sync_api import sync_playwright

    texts = "document.querySelectorAll('text[aria-label*=Truth]')"
    cells = f"[...{texts}].map(t => t.textContent).join()"
    with serving(sealed.path.parent, bench.fresh("home")) as server, sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        visit(page, server.url("models"))
        page.get_by_role("tab", name="Operating point").click()
        slider, times = page.get_by_role("slider", name="Alert above this score"), []
        for key in ["End", "Home"] * 5:
            page.wait_for_function(cells)
            settle(page)
            slider.focus()
            before, start = page.evaluate(cells), time.perf_counter()
            page.keyboard.press(key)
            page.wait_for_function(f"old => ![old, ''].includes({cells})", arg=before)
            times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


if __name__ == "__main__":
    main(run)
