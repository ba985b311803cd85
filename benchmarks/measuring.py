"""Wall time and peak memory, and a scratch folder that is deleted afterwards."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

REAL = Path(__file__).resolve().parents[2] / "shared" / "data"
SIZE = float(os.environ.get("SPLITPROOF_BENCH_SIZE", "1"))
# A small process starts the measured one, whose peak would else include this process's memory.
LAUNCHER = """
import os, signal, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL)
signal.signal(signal.SIGALRM, lambda *_: (child.kill(), sys.exit(124)))
signal.alarm(int(sys.argv[1]))
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_gb: float

    def __str__(self):
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.1f} s CPU, {self.peak_gb:.2f} GB)"


class Bench:
    def __init__(self, scratch):
        self.scratch = Path(scratch)
        self._numbers = itertools.count()
        os.environ["SPLITPROOF_HOME"] = str(self.fresh("home"))

    def fresh(self, name="out"):
        """A path that does not exist yet."""
        return self.scratch / f"{name}-{next(self._numbers)}"

    def command(self, arguments, home=None, statuses=(0, 1), limit=None):
        """Times a program. Without `home`, Splitproof's workspace is new, so the run is cold."""
        environment = os.environ | {"SPLITPROOF_HOME": str(home or self.fresh("home"))}
        launch = [sys.executable, "-S", "-c", LAUNCHER, str(int(limit or 0)), *map(str, arguments)]
        done = subprocess.run(launch, env=environment, capture_output=True, text=True)
        if done.returncode == 124:
            raise TimeoutError(f"stopped after {limit:.0f} s")
        if done.returncode not in statuses or "Traceback" in done.stderr:
            raise RuntimeError(f"{arguments} ended with {done.returncode}: {done.stderr[-2000:]}")
        seconds, cpu, peak = map(float, done.stdout.split())
        return Timing(seconds, cpu, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)

    def splitproof(self, *arguments, home=None):
        return self.command([sys.executable, "-P", "-m", "splitproof.core.cli", *arguments], home)

    def python(self, code, *arguments, home=None):
        return self.command([sys.executable, "-P", "-c", code, *arguments], home, statuses=(0,))

    def call(self, work):
        """Seconds that a function takes in this process, and its result."""
        start = time.perf_counter()
        result = work()
        return time.perf_counter() - start, result

    def report(self, name, **figures):
        shown = (f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in figures.items())
        print(f"{name}: {'; '.join(shown)}", flush=True)


def sized(count, least=1):
    """A number of rows, repeats or seconds, at the size that was asked for."""
    return max(least, round(count * SIZE))


def samples(*names):
    """The paths of real samples. Where one is absent, says so and returns none."""
    paths = [REAL / name for name in names]
    if absent := [path for path in paths if not path.exists()]:
        print(f"Skipped: this needs the real sample {absent[0]}.")
    return [] if absent else paths


def median(measure, repeats=3):
    """The middle one of several timings."""
    repeats = sized(repeats)
    return sorted((measure() for _ in range(repeats)), key=lambda t: t.seconds)[repeats // 2]


def main(run):
    """Runs one benchmark by itself."""
    with tempfile.TemporaryDirectory(prefix="splitproof-bench-") as scratch:
        run(Bench(scratch))
