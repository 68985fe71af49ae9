"""Nothing that a trace holds is hidden, and nothing that it lacks passes for measured."""

import os
import re
import resource
import signal
import subprocess

import pytest
from support import BUILD, DATA, ROOT, analyse, run, sanitised

MADE_TRACE = BUILD / "tests" / "analyse" / "made-trace"
CLIENT = BUILD / "tests" / "clients" / "xcb-client"
HEADERS = ("protocol/trace/record.h", "protocol/x11/model/screen.h")
SOURCE = re.sub(r"/\*.*?\*/", "", "".join((ROOT / h).read_text() for h in HEADERS), flags=re.S)
ENUMS = {
    name: [word for word in re.findall(r"TRACE_\w+", body) if not word.endswith("_KINDS")]
    for body, name in re.findall(r"typedef enum \{([^}]*)\} (\w+);", SOURCE)
}
STRUCTS = {
    name: body for body, name in re.findall(r"typedef struct \{(.*?)\n\} (\w+);", SOURCE, re.S)
}
NOT_IN_THE_FILE = {"id", "recorded_id", "user_data"}  # of a connection


def made(tmp_path, *words):
    with open(tmp_path / "made.xcap", "wb") as file:
        subprocess.run([MADE_TRACE, *map(str, words)], stdout=file, check=True)
    return tmp_path / "made.xcap"


def members(struct):
    """Yields each member that is not a structure, with the changes that made-trace can give it."""
    for kind, names in re.findall(r"(\w+) ([^;{}]+);", STRUCTS[struct].replace("const ", "")):
        for name in re.findall(r"(\w+)(?:\[\w+\])?(?:,|$)", names):
            if kind in STRUCTS or name == "text_length" or kind == "TraceRecordKind":
                continue
            if struct == "TraceConnection" and name in NOT_IN_THE_FILE:
                continue
            if name == "flags":
                yield name, [1 << bit for bit in range(len(ENUMS[f"{struct}Flags"]))]
            else:
                yield name, range(1, len(ENUMS[kind])) if kind in ENUMS else [1]


@pytest.mark.parametrize("struct", STRUCTS)
def test_the_dump_shows_each_member(struct, tmp_path):
    """A new member fails here until made-trace.c writes it and the dump shows it."""

    def dump(*change):
        return run("xcapanalyse", "--dump", made(tmp_path, "all", *change)).stdout

    usual, listed = dump(), list(members(struct))
    assert listed
    for name, changes in listed:
        dumps = {usual, *(dump(f"{struct}.{name}", change) for change in changes)}
        assert len(dumps) == 1 + len(changes), name


def test_the_dump_shows_each_kind_of_record(tmp_path):
    lines = run("xcapanalyse", "--dump", made(tmp_path, "all")).stdout.splitlines()
    # Of the two messages, each begins with a word of its own.
    assert len({line.split()[3] for line in lines}) == len(ENUMS["TraceRecordKind"]) + 1


@pytest.fixture
def trace(display, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", f":{display}")
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    return tmp_path / "t.xcap"


def caveats(*arguments):
    return " ".join(analyse(*arguments)["caveats"])


def test_a_budget_is_not_met_by_what_was_not_measured(tmp_path):
    whole, cut, empty = tmp_path / "whole.xcap", tmp_path / "cut.xcap", tmp_path / "empty.xcap"
    run("xcap", "-r", DATA / "known" / "serial-40.pcap.gz", "-o", whole)
    cut.write_bytes(whole.read_bytes()[:-4])
    empty.write_bytes(made(tmp_path, "closed", 0).read_bytes())
    for budget in ("--budget=round_trips=60", "--budget=duration=60s"):
        run("xcapanalyse", budget, whole)
        for unmeasured in ([cut], [empty], ["--from=100", whole]):
            assert run("xcapanalyse", budget, *unmeasured, status=None).returncode in (1, 3)
    run(
        "xcapanalyse",
        "--budget=round_trips=60",
        ROOT / "tests/analyse/traces/one-exchange-lost.pcap.gz",
        status=3,
    )


@pytest.mark.parametrize(("given", "missing"), [("123", 0), ("13", 1), ("23", 1), ("2", 2)])
def test_missing_files_of_a_rotation_are_a_caveat(given, missing):
    found = analyse(*(DATA / "rotation" / f"first-release-00000{n}.xcap" for n in given))
    said = [caveat for caveat in found["caveats"] if "missing" in caveat]
    assert said == [f"Files missing from the rotation: {missing}."] * bool(missing)
    assert ("round_trips" in found["at_least"]) == bool(missing)


def test_a_pause_before_the_first_connection_is_a_caveat(trace):
    def marked(word):
        return f'until "{BUILD}/xcapanalyse" --dump "{trace}" | grep -q {word}; do sleep 0.02; done'

    toggle, client = "kill -USR2 $PPID", f'"{CLIENT}" serial 5'
    script = [toggle, marked("pause"), client, toggle, marked("resume"), client]
    run("xcap", "-o", trace, "--", "sh", "-c", "; ".join(script))
    assert "began paused" in caveats(trace)
    assert "round_trips" in analyse(trace)["at_least"]


@pytest.mark.parametrize(
    ("prefixes", "words"),
    [
        (["env -u LD_PRELOAD"], "none could be taken"),
        (["", "env -u LD_PRELOAD"], "Only 5 of 10 waits"),
        (["", ""], None),
    ],
)
def test_missing_stacks_are_a_caveat(trace, prefixes, words):
    script = "; ".join(f'{prefix} "{CLIENT}" serial 5' for prefix in prefixes)
    run("xcap", "--stacks", "-o", trace, "--", "sh", "-c", script)
    assert words in caveats(trace) if words else "stack" not in caveats(trace)


def test_a_stop_is_a_caveat_within_its_range(trace):
    script = f'"{CLIENT}" serial 5; echo; read line; "{CLIENT}" serial 5'
    words = [BUILD / "xcap", "-o", trace, "--", "sh", "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(words, **pipes, process_group=0) as xcap:
        xcap.stdout.readline()
        os.killpg(xcap.pid, signal.SIGTSTP)
        os.waitpid(xcap.pid, os.WUNTRACED)
        with pytest.raises(subprocess.TimeoutExpired):
            xcap.wait(0.5)
        os.killpg(xcap.pid, signal.SIGCONT)
    assert "Ctrl-Z" in caveats(trace)
    assert "Ctrl-Z" not in caveats(f"--from={analyse(trace)['connections'][1]['begin_s']}", trace)


def peak_kib(trace, status=0):
    """Runs xcapanalyse in 3 GB, unless a sanitiser needs far more address space than that."""
    limit = resource.RLIM_INFINITY if sanitised() else 3_000_000 << 10
    result = run(
        "/usr/bin/time",
        "-f%M",
        BUILD / "xcapanalyse",
        trace,
        status=status,
        env={**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)),
    )
    return int(result.stderr.split()[-1]), result.stderr


@pytest.mark.parametrize(
    ("what", "count", "bytes_each"),
    [("round-trips", 200000, 3), ("closed", 20000, 600), ("open", 4000, 9000)],
)
def test_memory_grows_only_with_connections(tmp_path, what, count, bytes_each):
    few, many = (peak_kib(made(tmp_path, what, each))[0] for each in (count // 10, count))
    assert (many - few) * 1024 <= count * bytes_each * (3 if sanitised() else 1)


def test_too_many_open_connections_are_refused(tmp_path):
    assert "100,000" in peak_kib(made(tmp_path, "silent", 100001), status=1)[1]
