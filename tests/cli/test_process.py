"""What only a real process shows."""

import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

COMMAND = [sys.executable, "-m", "river_shorttext"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes and signals")


def start(line, **streams):
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams
    return subprocess.Popen([*COMMAND, *line.split()], bufsize=0, **streams)


def ending(process):
    """The exit status and the one line of error."""
    lines = process.stderr.read().decode().splitlines()
    [error] = [line for line in lines if not line.startswith("Compiling")]
    return process.wait(), error


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "learn", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numba", "numpy", "river", "rich"}


@posix
def test_a_pipe_is_answered_line_by_line_until_it_closes(model):
    with start("predict - --model m.rst --format lines --json") as process:
        for text in (b"card", b"parcel"):
            process.stdin.write(text + b"\n")
            assert text in process.stdout.readline()
        process.stdout.close()
        process.stdin.write(b"more\n")
        status, error = ending(process)
    assert status == 141
    assert "closed" in error


@posix
def test_ctrl_c_leaves_the_model_as_it_was(model):
    before = model.read_bytes()
    with start("learn - --model m.rst") as process:
        process.stdin.write(b"text,label\n" + b"card,billing\n" * 100_000)  # waits for the reader
        process.send_signal(signal.SIGINT)
        status, error = ending(process)
    assert (status, error) == (130, "Error: interrupted; nothing was saved, and m.rst is unchanged")
    assert model.read_bytes() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk(model):
    line = "predict train.csv --model m.rst"
    with Path("/dev/full").open("wb") as full, start(line, stdout=full) as process:
        assert ending(process) == (1, "Error: No space left on device")
