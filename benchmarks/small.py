"""A cold audit of TON_IoT beside Vigía, and each engine feature through the command and the API."""

import measuring
import rivals
from measuring import median, samples

API = "import sys; from splitproof.core import {0}; {0}({1})"


def run(bench):
    if not (found := samples("ton_iot", "ciciomt2024/train", "ciciomt2024/test")):
        return
    ton_iot, train, test = found
    data = next(ton_iot.glob("*.parquet"))
    audit = median(
        lambda: bench.splitproof("audit", data, "--holdout", "xss", "--out", bench.fresh()), 5
    )
    bench.report("cold audit of TON_IoT", audit=audit)
    if rivals.program("vigia"):
        vigia = median(
            lambda: bench.command(rivals.vigia_command(data, rivals.TON_IOT, bench.fresh())), 5
        )
        bench.report("against Vigía", vigia=vigia, ratio=audit.seconds / vigia.seconds)

    sealed, home = bench.fresh(), bench.fresh("home")
    bench.splitproof("audit", data, "--holdout", "xss", "--out", sealed, home=home)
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
