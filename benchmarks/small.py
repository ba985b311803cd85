"""A cold audit of TON_IoT beside Vigía, and each engine feature through the command and the API."""

import measuring
import rivals
from measuring import median

API = "import sys; from splitproof.core import {0}; {0}({1})"


def run(bench):
    if not bench.real.is_dir():
        print("Skipped: this needs the real samples.")
        return
    data = next((bench.real / "ton_iot").glob("*.parquet"))
    audit = median(
        lambda: bench.splitproof("audit", data, "--holdout", "xss", "--out", bench.fresh()), 5
    )
    bench.report("cold audit of TON_IoT", audit=audit)
    if rivals.program("vigia"):
        vigia = median(
            lambda: bench.command(rivals.vigia_command(data, rivals.TON_IOT, bench.fresh())), 5
        )
        bench.report("against Vigía", vigia=vigia, ratio=audit.seconds / vigia.seconds)

    sealed, home, published = bench.fresh(), bench.fresh("home"), bench.real / "ciciomt2024"
    bench.splitproof("audit", data, "--holdout", "xss", "--out", sealed, home=home)
    train, test = published / "train", published / "test"
    for name, arguments, call, values in [
        ("inspect", [data], "sys.argv[1]", [data]),
        ("audit", [data, "--out", bench.fresh()], "*sys.argv[1:]", [data, bench.fresh()]),
        ("verify", [sealed], "sys.argv[1]", [sealed]),
        (
            "check",
            ["--train", train, "--test", test, "--out", bench.fresh()],
            "*sys.argv[1:]",
            [train, test, bench.fresh()],
        ),
    ]:
        bench.report(
            name,
            command=bench.splitproof(name, *arguments),
            api=bench.python(API.format(name, call), *values),
        )


if __name__ == "__main__":
    measuring.main(run)
