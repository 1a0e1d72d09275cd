"""Python subprocesses, for tests that send signals, fork or could deadlock."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import time

TIMEOUT_SECONDS = 30  # reached only by a deadlock

_PRELUDE = """
import signal, sys
import numpy as np
import fabia

table = fabia.datasets.planted_network(200, 200).data
"""


@contextlib.contextmanager
def run_script(script, *arguments):
    """Start `script`, and kill its process group if it is still running at the end of the block."""
    command = [sys.executable, "-u", "-c", _PRELUDE + textwrap.dedent(script), *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


def get_stdout(process):
    """Wait for `process`, assert that it exits with status 0, and return its output."""
    stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 0, stderr
    return stdout


def send_interrupt(process):
    """Send SIGINT after `process` prints "ready"."""
    assert process.stdout.readline() == "ready\n"
    time.sleep(0.2)  # lets the script enter native code
    process.send_signal(signal.SIGINT)
