"""Starts a server from a shell line, and opens the links that a dashboard prints."""

import os
import re
import signal
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from dashboard import is_listening

LOOPBACK = "127.0.0.1"
PATIENCE = 120


@contextmanager
def started(line, shell, is_ready):
    """Yields what it printed until it was ready, and then stops it with all its children."""
    with tempfile.NamedTemporaryFile() as file:
        log = Path(file.name)
        server = subprocess.Popen(line, stdout=file, stderr=file, start_new_session=True, **shell)
        try:
            deadline = time.monotonic() + PATIENCE
            while not is_ready(log.read_text()):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield log.read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def working_links(line, shell, port):
    """The distinct links that a dashboard prints. Each must answer with a page."""
    pattern = rf"http://{LOOPBACK}:{port}/\S*"
    with started(line, shell, lambda log: re.search(pattern, log) and is_listening(port)) as log:
        links = set(re.findall(pattern, log))
        for link in links:
            direct, cookies = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
            with urllib.request.build_opener(direct, cookies).open(link, timeout=PATIENCE) as page:
                assert b"<html" in page.read()
    return links
