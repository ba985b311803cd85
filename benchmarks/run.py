"""Every benchmark, in one run: `make bench`, or `make bench ARGS="small scale"` for some.

`scale` uses a million rows; `python benchmarks/scale.py --rows 35672407` is the full size.
"""

import sys
from importlib import import_module

import measuring

NAMES = [
    "small",
    "splitters",
    "reading",
    "scale",
    "shapes",
    "models",
    "evaluation",
    "findings",
    "transfer",
    "handover",
    "rivals",
    "dashboard",
]

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        print(f"\n== {name}", flush=True)
        measuring.main(import_module(name).run)
