"""What only a real process shows."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE

import pytest

import river_shorttext as rst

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


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def wait_until_read(pipe):
    import fcntl
    import termios

    wait_until(lambda: not any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))))


def hidden_files():
    return list(Path().glob(".*"))


@posix
@pytest.mark.parametrize(
    "name",
    ["SIGTERM", *(pytest.param(name, marks=pytest.mark.slow) for name in ("SIGINT", "SIGHUP"))],
)
def test_a_signal_saves_every_whole_row_of_a_pipe(model, name):
    with start("learn - --model m.rst") as process:
        for rows in (b"text,label\n" + b"card,billing\n" * 6000, b"a,last\nb,cut sh"):
            process.stdin.write(rows)
            wait_until_read(process.stdin)
        process.send_signal(number := signal.Signals[name])
        status, error = ending(process)
    assert status == 128 + number
    assert "interrupted; m.rst was saved after the first 6,001 labelled rows" in error
    assert rst.load(model).labels[-1] == "last"
    assert not hidden_files()


@pytest.mark.slow
@posix
def test_a_silent_pipe_is_saved_by_the_clock_and_a_killed_command_blocks_no_other(run):
    with start("learn - --model slow.rst --checkpoint-seconds 0.2") as process:
        process.stdin.write(b"text,label\ncard,first\n")
        wait_until(Path("slow.rst").exists)
        process.stdin.write(b"parcel,second\n")
        wait_until(lambda: rst.load("slow.rst").labels == ["first", "second"])
        process.kill()
    assert "Waiting" not in run("learn train.csv --model slow.rst").stderr
    assert not hidden_files()


@posix
def test_the_next_command_removes_the_draft_of_a_killed_one(run, model):
    code = "import os; from river_shorttext.core.files import replacing\n"
    subprocess.run([sys.executable, "-c", code + "with replacing('m.rst'): os._exit(9)"])
    assert hidden_files()
    run("learn train.csv --model m.rst")
    assert not hidden_files()


@pytest.mark.slow
@posix
def test_a_terminated_predict_leaves_no_file(model):
    with start("predict - --model m.rst -o out.csv") as process:
        process.stdin.write(b"text\ncard\n")
        wait_until(lambda: any(path.stat().st_size for path in hidden_files()))
        process.terminate()
        assert ending(process) == (143, "Error: interrupted")
    assert not list(Path().glob("*out*"))


@pytest.mark.slow
@posix
def test_a_second_learn_waits_for_the_first(model):
    Path("link.rst").symlink_to(model)
    Path("second.csv").write_text("text,label\nb,second\n")
    with start("learn - --model m.rst") as first:
        first.stdin.write(b"text,label\na,first\n")
        wait_until_read(first.stdin)
        with start("learn second.csv --model link.rst") as second:
            assert b"Waiting" in second.stderr.readline()
            first.stdin.close()
            assert first.wait() == second.wait() == 0
    assert rst.load(model).labels[-2:] == ["first", "second"]


@pytest.mark.slow
def test_ten_learn_commands_at_once_lose_nothing(run):
    for number in range(10):
        Path(f"{number}.csv").write_text(f"text,label\nword,class {number}\n")
    processes = [start(f"learn {number}.csv --model ten.rst --json") for number in range(10)]
    reports = [json.loads(process.communicate()[0]) for process in processes]
    assert sorted(report["classes"] for report in reports) == list(range(1, 11))
    assert sorted(rst.load("ten.rst").labels) == [f"class {number}" for number in range(10)]
    assert not hidden_files()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's record of memory")
@pytest.mark.parametrize("output", [os.devnull, "out.parquet"])
def test_predict_needs_little_memory_for_a_wide_file(run, model, output):
    with Path("wide.csv").open("w") as file:
        file.write("text" + "".join(f",c{number}" for number in range(1500)) + "\n")
        file.writelines(["my card" + ",0.123" * 1500 + "\n"] * 20_000)
    run("predict train.csv --model m.rst")  # compiles
    code = "import atexit, pathlib, river_shorttext.cli as cli\n"
    code += "atexit.register(lambda: print(pathlib.Path('/proc/self/status').read_text()))\n"
    line = ["predict", "wide.csv", "--model", "m.rst", "-o", output]
    status = subprocess.check_output([sys.executable, "-c", code + "cli.main()", *line], text=True)
    Path("wide.csv").unlink()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 400 * 1024


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk(model):
    line = "predict train.csv --model m.rst"
    with Path("/dev/full").open("wb") as full, start(line, stdout=full) as process:
        assert ending(process) == (1, "Error: No space left on device")


CSV, JSON = b"text,label\na,x\nb,y\n", b'{"text":"a","label":"x"}\n{"text":"b","label":"y"}\n'
FASTTEXT, LONG = b"__label__x a\n__label__y b\n", b"c" * 1_000_001
BAD_THIRD_ROWS = {
    "wide": CSV + b"c,z,z\nd,z\n",
    "quote": CSV + b'"c"c,z\nd,z\n',
    "open quote": CSV + b'"c,z\nd,z\n',
    "bytes": CSV + b"\xff,z\nd,z\n",
    "long": CSV + LONG + b",z\n",
    "utf-16": (CSV.decode() + "\ud800,z\n").encode("utf-16", "surrogatepass"),
    "tsv": (CSV + b"c,z,z\n").replace(b",", b"\t"),
    "no header": b"a;x\nb;y\nc;z;z\nd;z\n",
    "json syntax": JSON + b'{"text":\n' + JSON,
    "json no text": JSON + b'{"label":"z"}\n' + JSON,
    "json list": JSON + b'{"text":"c","label":["z"]}\n{"text":{}}\n',
    "json long": JSON + b'{"text":"%b","label":"z"}\n' % LONG,
    "array item": b"[" + JSON.replace(b"\n", b",") + b"3]",
    "two labels": FASTTEXT + b"__label__z __label__w c\n",
    "fasttext long": FASTTEXT + b"__label__z " + LONG,
}


@pytest.mark.parametrize("kind", BAD_THIRD_ROWS)
def test_the_rows_before_a_bad_one_on_a_pipe_are_saved(run, kind):
    columns = "--no-header --text 1 --label 2" * (kind == "no header")
    error = run(f"learn - --model p.rst {columns}", 1, input=BAD_THIRD_ROWS[kind]).stderr
    assert "saved after the first 2 labelled rows" in error
    assert rst.load("p.rst").labels == ["x", "y"]
