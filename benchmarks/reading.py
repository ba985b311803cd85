"""Reading alone: a cold load beside a bare polars conversion of the same rows to Parquet."""

import gzip
import shutil
from functools import partial

import polars as pl
from measuring import main, sized

from splitproof.core import demo

MEGABYTES = sized(1000, 10)
LOAD = """
import sys
from splitproof.core.datasets.loading import load_table
assert sum(part.rows for part in load_table(sys.argv[1]).parts) == int(sys.argv[2])
"""
BARE = """
import sys, polars as pl
pl.scan_csv(sys.argv[1], infer_schema_length=1000{more}).sink_parquet(sys.argv[2])
"""
BARE_UTF16 = """
import sys, polars as pl
pl.read_csv(sys.argv[1], infer_schema_length=1000, encoding="utf-16").write_parquet(sys.argv[2])
"""
ZEEK_FIELDS = (
    "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes conn_state "
    "orig_ip_bytes tunnel_parents"
)


def run(bench):
    corpus = demo(bench.fresh("corpus"), sized(20_000, 1000), only="diad", format="parquet")["diad"]
    frame = pl.read_parquet(sorted(corpus.rglob("*.parquet"))).sample(
        fraction=1, shuffle=True, seed=0
    )
    header, *lines = frame.write_csv().encode().splitlines(keepends=True)
    body = b"".join(lines)
    copies = max(1, round(MEGABYTES * 1e5 / len(body)))

    def written(name, times, opener=open):
        path = bench.fresh("data").with_suffix(name)
        with opener(path, "wb") as file:
            file.write(header)
            for _ in range(times):
                file.write(body)
        return path

    def compare(name, path, rows, bare=None, source=None):
        home, out = bench.fresh("home"), bench.fresh("bare")
        plain = bench.python(bare or BARE.format(more=""), source or path, out)
        ours = bench.python(LOAD, path, rows, home=home)
        warm = bench.python(LOAD, path, rows, home=home)
        ratios = {
            "ratio": ours.seconds / plain.seconds,
            "cpu_ratio": ours.cpu_seconds / plain.cpu_seconds,
        }
        bench.report(
            f"reading, {name}", rows=rows, splitproof=ours, polars=plain, **ratios, warm=warm
        )
        shutil.rmtree(home)
        out.unlink()
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        return ours

    tenth = copies * len(lines)
    small = compare(f"{MEGABYTES // 10} MB CSV", written(".csv", copies), tenth)
    large = compare(f"{MEGABYTES} MB CSV", written(".csv", 10 * copies), 10 * tenth)
    bench.report(
        "reading, ten times the rows",
        ratio=large.seconds / small.seconds,
        cpu_ratio=large.cpu_seconds / small.cpu_seconds,
    )
    compare("gzip", written(".csv.gz", 2 * copies, partial(gzip.open, compresslevel=1)), 2 * tenth)

    wide = written(".csv", 2 * copies)
    wide.write_bytes(wide.read_bytes().decode().encode("utf-16"))
    compare("UTF-16", wide, 2 * tenth, BARE_UTF16)

    folder, each = bench.fresh("files"), 100
    folder.mkdir()
    for number in range(files := 2 * tenth // each):
        start = number * each % (len(lines) - each)
        (folder / f"{number}.csv").write_bytes(header + b"".join(lines[start : start + each]))
    compare(f"{files:,} small files", folder, files * each, source=folder / "*.csv")

    log, rows = bench.fresh("conn").with_suffix(".labeled"), 20 * tenth
    _write_zeek(log, rows)
    more = ', separator="\\t", comment_prefix="#", has_header=False, null_values="-"'
    compare("Zeek", log, rows, BARE.format(more=more))


def _write_zeek(path, rows):
    n = pl.int_range(rows)
    unset = n % 3 == 0
    cells = [
        1.5e9 + n / 64,
        pl.format("C{}", n * 2_654_435_761 % 2**40),
        pl.format("192.168.1.{}", n % 9),
        n * 31 % 60_000,
        pl.format("10.{}.{}.7", n % 251, n % 241),
        n % 1024,
        pl.lit("tcp"),
        pl.lit("-"),
        pl.when(~unset).then(n % 9973 / 1024),
        pl.when(~unset).then(n % 1499),
        pl.lit("S0"),
        n % 1511,
        pl.when(unset).then(pl.lit("-   Benign   -")).otherwise(pl.lit("-   Malicious   DDoS")),
    ]
    with path.open("wb") as file:
        names = ZEEK_FIELDS.replace(" ", "\t")
        file.write(f"#separator \\x09\n#fields\t{names}   label   detailed-label\n".encode())
        file.flush()
        frame = pl.select(cell.alias(str(place)) for place, cell in enumerate(cells))
        frame.write_csv(file, separator="\t", include_header=False, null_value="-")


if __name__ == "__main__":
    main(run)
