"""What a default recording notes of waits, threads, sleeps, holds and compression."""

import os
import random
import shutil
import signal
import statistics
import struct
import subprocess
import sys
import zlib
from collections import Counter

import pytest
from recorded import CLIENT, RAW, recording, records
from support import BUILD, DATA, run

READABLE, TIMEOUT, UNENDED = 0, 1, 3
WAITS_LOST = 11


@pytest.fixture(params=["relay", pytest.param("sniffer", marks=pytest.mark.sniffs)])
def source(request, server, monkeypatch):
    if request.param == "relay":
        return []
    monkeypatch.setenv("DISPLAY", f"localhost:{server}")
    return ["-i", "lo"]


def compile_c(folder, name, text, *flags):
    words = ["cc", "-x", "c", "-", "-o", folder / name, *flags]
    if subprocess.run(words, input=text, text=True, capture_output=True).returncode:
        pytest.skip(f"the compiler cannot build {name}")
    return folder / name


@pytest.mark.parametrize(
    ("scenario", "count", "awaited"),
    [
        ("serial", 30, range(1, 31)),
        ("dlsym", 30, range(1, 31)),
        ("threaded", 30, [*range(1, 30), 31]),
        ("batch", 50, [50]),
        ("never", 30, []),
    ],
)
def test_waits_are_noted_by_default(record, trace, source, scenario, count, awaited):
    record(CLIENT, scenario, count, options=source)
    assert [wait.x_seq for wait in records(trace, kind="wait")] == list(awaited)
    assert [client.watched for client in records(trace, kind="client")] == [1]
    assert records(trace, kind="hold") == []


def test_a_window_of_queries_waits_once_for_each_window(record, trace):
    record(CLIENT, "window", 400)
    waits = [wait.x_seq for wait in records(trace, kind="wait")]
    # On a busy machine some of the others block for long enough to count.
    assert waits[0] == 1
    assert 20 <= len(waits) < 60


def test_each_thread_has_its_writes_and_its_waits(record, trace, source):
    record(CLIENT, "two-threads", 150, options=source)
    asked, writer, last_wait = {}, None, {}
    # A thread may note its wait before the other has written the request for it.
    names = {each.x_seq: each.name for each in records(trace, kind="request")}
    for each in records(trace):
        if each.kind == "thread":
            assert each.thread != writer
            writer = each.thread
        elif each.kind == "request":
            asked.setdefault(each.name, []).append(writer)
        elif each.kind == "wait":
            last_wait.setdefault(each.thread, []).append(names[each.x_seq])
    for kinds, name, count in zip(
        sorted(last_wait.values(), key=len),
        ("GetGeometry", "GetInputFocus"),
        (100, 150),
        strict=True,
    ):
        assert Counter(kinds) == {name: count}
    assert len({statistics.mode(writers) for writers in asked.values()}) == 2


def test_a_wait_lies_between_its_request_and_the_next(record, trace, source):
    record(CLIENT, "serial", 50, options=source)
    order = [each.kind for each in records(trace) if each.kind in ("thread", "request", "wait")]
    assert order == ["thread"] + ["request", "wait"] * 50


def test_sleeps_are_noted_with_their_ends(record, trace, source):
    record(CLIENT, "sleeps", 20, options=source, status=142)
    sleeps = records(trace, kind="sleep")
    assert [sleep.end for sleep in sleeps] == [TIMEOUT] * 4 + [READABLE, UNENDED]
    assert min(sleep.length_ns for sleep in sleeps) >= 5e6


def test_a_libxcb_that_binds_its_own_calls_gives_every_stack(record, trace, tmp_path):
    archive = subprocess.getoutput("cc -print-file-name=libxcb.a")
    flags = ["-shared", "-Wl,-Bsymbolic,-z,now,--whole-archive", "-x", "none", archive]
    compile_c(tmp_path, "libxcb.so.1", "", *flags, "-Wl,--no-whole-archive", "-lXau", "-lXdmcp")
    record("env", f"LD_LIBRARY_PATH={tmp_path}", CLIENT, "serial", 9, options=["--stacks"])
    assert [bool(wait.stack_id) for wait in records(trace, kind="wait")] == [True] * 9


def test_a_client_that_waits_in_its_own_loop_is_no_longer_watched(record, trace):
    record(CLIENT, "own-loop", 40)
    assert [client.watched for client in records(trace, kind="client")] == [1, 0]
    assert len(records(trace, kind="hold")) >= 20


def test_a_helper_names_the_client_that_started_it(record, trace):
    record("sh", "-c", f'"{CLIENT}" forked; "{CLIENT}" serial')
    parent, child, sibling = records(trace, kind="client")
    assert (parent.ancestor, child.ancestor, sibling.ancestor) == (0, parent.pid, 0)


@pytest.mark.sniffs
def test_dropped_notes_are_a_caveat(trace, server, monkeypatch):
    monkeypatch.setenv("DISPLAY", f"localhost:{server}")
    script = f'"{CLIENT}" paused 20000; echo done'
    with recording(trace, "sh", "-c", script, options=["-i", "lo"]) as xcap:
        xcap.send_signal(signal.SIGSTOP)
        xcap.stdin.close()
        xcap.stdout.readline()
        xcap.send_signal(signal.SIGCONT)
        assert b"fell behind" in xcap.stderr.read()
    assert WAITS_LOST in [caveat.code for caveat in records(trace, kind="caveat")]
    assert not records(trace, kind="client")[-1].watched


@pytest.mark.parametrize(("others", "words"), [("", "no call stacks"), ("serial", "only 1 of 2")])
def test_missing_stacks_are_explained(record, trace, others, words):
    script = f'"{CLIENT}" {others}; env -u LD_PRELOAD "{CLIENT}" serial'
    assert words in record("sh", "-c", script, options=["--stacks"]).stderr
    assert "stacks" in [note.key for note in records(trace, kind="note")]


PRELOADED = (
    '#include <stdlib.h>\nint main(void) { return getenv("LD_PRELOAD") && *getenv("LD_PRELOAD"); }'
)
PYTHON = [sys.executable, "-SI", "-c"]
START = "import ctypes, os, sys; path = sys.argv[1]; env = os.environ; "
LAUNCHERS = [
    [],
    ["env"],
    ["sh", "-c", '"$0"'],
    [*PYTHON, START + "os.execv(path, ['x'])"],
    [*PYTHON, START + "os.execve(os.open(path, 0), ['x'], env)"],
    [*PYTHON, START + "os.posix_spawn(path, ['x'], env); sys.exit(os.wait()[1] > 0)"],
    [*PYTHON, START + "ctypes.CDLL(None).execl(path.encode(), b'x', None); sys.exit(1)"],
]


@pytest.mark.parametrize("kind", ["static", "other linker"])
def test_programs_that_cannot_load_the_library_do_not_get_it(record, tmp_path, kind):
    flags = ["-static"]
    if kind == "other linker":
        with open("/proc/self/maps") as maps:
            linker = next(line.split()[-1] for line in maps if "/ld-" in line)
        copy = shutil.copy(linker, tmp_path)
        flags = [f"-Wl,--dynamic-linker={copy}"]
    program = compile_c(tmp_path, "program", PRELOADED, *flags)
    script = tmp_path / "script"
    script.write_text(f"#! {program} word\n")
    script.chmod(0o755)
    for words in [[*launcher, program] for launcher in LAUNCHERS] + [["env", script]]:
        record(*words)


@pytest.mark.skipif(not os.path.exists("/lib/ld-linux.so.2"), reason="needs the i386 linker")
def test_a_32_bit_program_prints_nothing(record, tmp_path):
    text = 'void _start(void) { __asm__("int $0x80" : : "a"(1), "b"(0)); }'
    program = compile_c(tmp_path, "program", text, "-m32", "-nostdlib", "-pie")
    assert record("sh", "-c", f'"{program}" 2>&1').stdout == ""


def test_the_shared_memory_of_a_killed_recording_is_removed_by_the_next(record, trace):
    script = "echo connected; echo /dev/shm$XCAP_NOTES; read line"
    with recording(trace.with_name("other"), "sh", "-c", script) as xcap:
        ring = xcap.stdout.readline().strip()
        record("true")
        assert os.path.exists(ring)
        xcap.kill()
    record("true")
    assert not os.path.exists(ring)


def test_a_sandbox_that_hides_the_library_hears_nothing_of_it(record):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    script = f'mount -t tmpfs none "{BUILD}/capture/stacks" && exec env echo ran'
    result = record("unshare", "-rm", "sh", "-c", script)
    assert (result.stdout, "preload" in result.stderr) == ("ran\n", False)


def test_sanitised_and_setuid_programs_run_as_before(record, tmp_path):
    sanitised = compile_c(tmp_path, "sanitised", "int main(void) { }", "-fsanitize=address")
    setuid = shutil.copy(shutil.which("true"), tmp_path)
    if os.geteuid() == 0:
        shutil.chown(setuid, 65534)
    os.chmod(setuid, 0o4755)
    script = (
        f'exec 2>&1; ASAN_OPTIONS=detect_leaks=0 "{sanitised}" && "{setuid}" && env -i "{setuid}"'
    )
    assert record("sh", "-c", script).stdout == ""


def outstanding_at_holds(trace):
    asked = answered = 0
    for each in records(trace):
        asked += each.kind == "request"
        answered += each.kind == "response"
        if each.kind == "hold":
            yield asked - answered if each.stopped else None


@pytest.mark.parametrize(
    ("command", "usual"),
    [
        ((*RAW, "batches", 60, 1), 1),
        ((*RAW, "batches", 20, 7), 7),
        ((CLIENT, "two-threads", 100), 2),
        ((CLIENT, "never", 400), None),
    ],
)
def test_holds_show_how_many_queries_a_client_sends_before_it_waits(record, trace, command, usual):
    record(*command, options=["--no-preload"])
    assert statistics.mode(outstanding_at_holds(trace)) == usual


def test_the_clock_stands_still_during_a_hold(record, trace):
    record(*RAW, "batches", 40, 1)
    found = records(trace)
    holds = [i for i, each in enumerate(found) if each.kind == "hold"]
    delays = []
    for i in holds:
        before = next(each for each in reversed(found[:i]) if each.kind == "write")
        after = next(each for each in found[i:] if each.kind == "read")
        assert 2e6 <= found[i].removed_ns == found[i].held_ns
        delays.append((after.ns - before.ns) / found[i].held_ns)
    assert len(holds) >= 20
    assert min(delays) >= 0
    assert statistics.median(delays) < 0.5


def test_a_missing_library_is_named_and_holds_take_its_place(trace, tmp_path):
    result = run(shutil.copy(BUILD / "xcap", tmp_path), "-o", trace, "--", CLIENT, "serial", 20)
    assert "libxcap-preload.so is missing" in result.stderr
    assert records(trace, kind="hold")


def test_holds_can_be_turned_off(record, trace):
    record(*RAW, "batches", 5, 1, options=["--no-holds"])
    assert records(trace, kind="hold") == []


def payloads(kind):
    """The bodies of NoOperation requests."""
    chance = random.Random(1)
    row = chance.randbytes(6000)
    for i in range(1500 if kind == "small" else 40):
        if kind == "small":
            yield struct.pack("<IIHH", 0x400001, 0x400002, i, chance.randrange(9)) * 3
        elif kind == "rows":  # these deflate only by their history
            yield b"".join(row[:5400] + chance.randbytes(600) for _ in range(8))
        else:
            yield bytes(chance.choices(b"\0\1\2\xff", k=16000)) if i % 2 else bytes(40)


@pytest.mark.parametrize("kind", ["small", "rows", "mixed"])
def test_compression_is_close_to_what_ssh_would_get(record, trace, tmp_path, kind):
    writes = [
        struct.pack("<BxH", 127, 1 + len(body) // 4) + body + struct.pack("<BxH", 43, 1)
        for body in payloads(kind)
    ]
    (tmp_path / "writes").write_text("".join(f"{write.hex()}\n" for write in writes))
    record(*RAW, "replay", tmp_path / "writes", options=["--no-holds"])
    stream = zlib.compressobj(6)
    real = sum(len(stream.compress(w) + stream.flush(zlib.Z_PARTIAL_FLUSH)) for w in writes)
    estimate, figure = 0, None
    for each in records(trace):
        if each.kind == "compression" and each.direction == 0:
            assert each.per_mille != figure
            figure = each.per_mille
        elif each.kind == "write":
            estimate += each.length * figure / 1000
    # In noise of four symbols, zlib's longer search gains less than in real images.
    assert estimate == pytest.approx(real, rel=0.2 if kind == "mixed" else 0.1)


def test_a_converted_capture_has_figures_for_both_directions(trace):
    run("xcap", "-r", next(iter(sorted((DATA / "apps").glob("*.pcap*")))), "-o", trace)
    figures = records(trace, kind="compression")
    assert {each.direction for each in figures if each.per_mille < 500} == {0, 1}


@pytest.mark.parametrize(("scenario", "direction"), [("sent-events", 1), ("after-key", 0)])
def test_figures_depend_on_no_event_and_nothing_after_a_key(record, trace, scenario, direction):
    """Zeros and noise give the same figures."""
    found = []
    for noisy in (0, 1):
        record(CLIENT, scenario, noisy)
        figures = records(trace, kind="compression")
        found.append({each.per_mille for each in figures if each.direction == direction})
    assert found[0] == found[1] != set()
