"""Past a limit the refusal is clear, and comes within a cap on processor time and memory."""

import gzip
import json
import subprocess
import sys
import zipfile

import pytest
from input import put

from splitproof.core.reading import limits

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from splitproof.core import InputError, inspect
messages = []
for path in sys.argv[1:]:
    try:
        inspect(path)
        messages.append("accepted")
    except InputError as error:
        messages.append(str(error))
peak = [line for line in open("/proc/self/status") if line.startswith("VmHWM")]
print(json.dumps([messages, int(peak[0].split()[1]) / 1024]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_inputs_past_each_limit_are_refused(tmp_path):
    start, wide = "n,word,label\n" + "1,x,a\n" * 9000, range(limits.MAX_COLUMNS + 1)
    megabytes = limits.ALWAYS_UNPACKED_BYTES // 2**20 + 1
    row = b"1," + b"x" * 65_531 + b",a\n"
    with (
        zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("a.csv", "w") as member,
    ):
        for _ in range(megabytes):
            member.write(bytes(2**20))
    cases = {
        "bomb.zip": (None, "500 times its size"),
        "bomb.csv.gz": (
            gzip.compress(b"n,word,label\n") + gzip.compress(row * 16) * megabytes,
            "500 times its size",
        ),
        "blank.csv.gz": (gzip.compress(b"\n" * 2**20) * megabytes, "empty"),
        "wide.csv": ([[f"c{n}" for n in wide], list(wide)], "the limit is 5,000"),
        "classes.csv": (
            [["n", "label"], *([1, f"c{n}"] for n in range(1001))],
            "limit for classes",
        ),
        "cell.csv": (start + f"1,{'x' * 100_001},a\n", "Line 9,002 of cell.csv has a cell of more"),
        "quoted.csv": (start + f'1,"{"x," * 100_000}",a\n', "has a cell of more"),
        "line.csv": ("n,label\n" + "1," * 2**22, "line of more than 4 MB"),
        "broken.csv": (start + "1\n" * 2**21, "Most lines"),
    }
    for name, (content, _) in cases.items():
        if content:
            put(tmp_path / name, content)
    paths = [tmp_path / name for name in cases]
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, check=True)
    messages, peak_megabytes = json.loads(done.stdout)
    for message, (_, expected) in zip(messages, cases.values(), strict=True):
        assert expected in message
    assert peak_megabytes < 1500
