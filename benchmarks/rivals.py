"""How each rival is run, and `audit` plus `probe` timed against IDS2Eval.

Rivals are programs in an environment of their own, never dependencies: docs/performance.md.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from measuring import main, samples


@dataclass(frozen=True)
class Roles:
    """What a rival must be told about a dataset. Splitproof's profiles know it already."""

    label: str
    source: str
    target: str
    ports: tuple[str, ...] = ()
    time: str | None = None
    drop: tuple[str, ...] = ()


TON_IOT = Roles("type", "src_ip", "dst_ip", ("src_port", "dst_port"), drop=("label", "is_ddos"))
CICIDS = Roles(
    "Label",
    "Src IP",
    "Dst IP",
    ("Src Port", "Dst Port"),
    "Timestamp",
    ("id", "Flow ID", "Attempted Category"),
)
DIAD_PARQUET = Roles("label", "device_mac", "dst_ip", ("src_port", "dst_port"))


def program(name: str) -> Path | None:
    home = os.environ.get("SPLITPROOF_RIVALS")
    path = Path(home, "bin", name) if home else None
    return path if path and path.exists() else None


def vigia_command(data: Path, roles: Roles, out: Path) -> list[str]:
    """All of its checks, on a file or a folder."""
    options = {
        "--label-col": roles.label,
        "--src-ip-col": roles.source,
        "--dst-ip-col": roles.target,
        "--time-col": roles.time,
        "--report": str(out),
    }
    given = [word for option, value in options.items() if value for word in (option, value)]
    return [str(program("vigia")), "audit", str(data), *given]


def ids2eval_command(data: Path, roles: Roles, out: Path) -> list[str]:
    """Its default audit checks, without its classifier benchmark. Writes the config to `out`."""
    files = [data] if data.is_file() else [*data.rglob("*.csv"), *data.rglob("*.parquet")]
    config = {
        "dataset": {
            "name": "benchmark",
            "raw_files": sorted(map(str, files)),
            "group_columns": [roles.source],
        },
        "schema": {
            "label_column": roles.label,
            "drop_columns": roles.drop,
            "id_like_columns": [roles.source, roles.target, *roles.ports],
            "timestamp_column": roles.time,
        },
        "output": {"dir": str(out / "results")},
    }
    out.mkdir(parents=True, exist_ok=True)
    path = out / "config.yaml"
    path.write_text(json.dumps(config))  # JSON is YAML.
    return [str(program("ids2eval")), "run", "--config", str(path), "--skip-benchmark"]


def run(bench):
    if not program("ids2eval"):
        print("Skipped: this needs IDS2Eval in SPLITPROOF_RIVALS.")
        return
    if not (found := samples("ton_iot", "cicids2017_improved")):
        return
    ton_iot, cicids = found
    for data, roles in [(next(ton_iot.glob("*.parquet")), TON_IOT), (cicids, CICIDS)]:
        out, home = bench.fresh(), bench.fresh("home")
        audit = bench.splitproof("audit", data, "--out", out, home=home)
        probe = bench.splitproof("probe", out, home=home)
        rival = bench.command(ids2eval_command(data, roles, bench.fresh()), statuses=(0,))
        bench.report(
            f"against IDS2Eval, {data.parent.name if data.is_file() else data.name}",
            audit=audit,
            probe=probe,
            ids2eval=rival,
            ratio=(audit.seconds + probe.seconds) / rival.seconds,
        )


if __name__ == "__main__":
    main(run)
