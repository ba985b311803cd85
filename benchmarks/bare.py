"""The yardstick: polars reading every column of every file, and keeping nothing."""

import json

import polars as pl

READ = """
import json, pathlib, sys, polars as pl
schema = {name: getattr(pl, kind) for name, kind in json.loads(sys.argv[2]).items()}
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*")):
    if path.suffix == ".parquet":
        pl.read_parquet(path)
    elif path.suffix == ".csv" and path.stat().st_size < 1e9:
        pl.read_csv(path, schema=schema)
    elif path.suffix == ".csv":
        for _ in pl.scan_csv(path, schema=schema).collect_batches():
            pass
"""


def bare_read(bench, folder):
    """The types are given to it, so it does not even pay for finding them."""
    files = sorted(folder.rglob("*.csv"))
    heads = [
        pl.read_csv(p, n_rows=2000, infer_schema=False) for p in files[:: len(files) // 200 + 1]
    ]
    schema = {
        c.name: "Float64"
        if c.cast(pl.Float64, strict=False).null_count() == c.null_count()
        else "String"
        for c in (pl.concat(heads) if heads else [])
    }
    return bench.python(READ, folder, json.dumps(schema))
