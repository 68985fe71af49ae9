"""Small files that unpack to something huge give a picture or a refusal, within 3 GB."""

import gzip
import resource
import shutil
import subprocess

import pytest
from support import BUILD, run

SANITISED = b"__asan_init" in (BUILD / "netplot").read_bytes()
pytestmark = pytest.mark.skipif(SANITISED, reason="ASan needs terabytes of address space")


def plot(path, status):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (3_000_000 * 1024,) * 2)

    return run("netplot", path, "-o", "-", "--format", "svg", status=status, preexec_fn=limit)


@pytest.mark.parametrize(
    ("shape", "status", "words"),
    [
        ((100_000, 1, 98), 0, "9,900,000 requests"),
        ((61, 1, 1_000_000), 1, "limit of 60 million messages"),
        ((251_000, 251_000, 0), 1, "limit of 250,000 connections"),
    ],
)
def test_a_huge_trace(tmp_path, shape, status, words):
    command = [BUILD / "tests" / "netplot" / "write-sample", *map(str, shape)]
    trace = shutil.move(subprocess.check_output(command, text=True).strip(), tmp_path)
    result = plot(trace, status)
    assert words in (result.stderr if status else result.stdout)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (b"dot 1 1\n", "25 million lines"),
        (b"atext 1 1\n" + b"x" * 4000 + b"\n", "200 MB of labels"),
        (b"new_plotter\ndouble double\n", "10,000 plots"),
        (b"x", "4096 bytes"),
        (b"\0", "zero byte"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_two_gigabytes_of_xplot_commands(tmp_path, lines, words):
    megabyte = gzip.compress(lines * (1_000_000 // len(lines)))
    path = tmp_path / "huge.xpl.gz"
    path.write_bytes(gzip.compress(b"double double\n") + megabyte * 1800)
    assert words in plot(path, 1).stderr
