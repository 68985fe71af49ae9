"""Which waits --stacks counts, and what it calls them."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from recorded import CLIENT, records
from support import BUILD, analyse, run

PLUGIN = CLIENT.with_name("libclient-plugin.so")


@pytest.fixture
def watch(record, trace):
    def watch(*command, options=()):
        record(*command, options=["--stacks", *options])
        return analyse(trace)

    return watch


def line_of(comment):
    lines = Path(__file__).with_name("client.c").read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def frames_in(report, module):
    site = max(report["call_sites"], key=lambda site: site["round_trips"])
    return [frame for frame in site["stack"] if frame["module"] == module]


def attributed(report):
    return sum(site["round_trips"] for site in report["call_sites"])


def assert_names_the_loop(report, module):
    frames = frames_in(report, module)[:2]
    assert [(frame["function"], frame["file"], frame["line"]) for frame in frames] == [
        ("ask_focus", "client.c", line_of("the wait")),
        ("serial", "client.c", line_of("the loop")),
    ]


def test_a_loop_is_attributed_to_its_function_and_line(watch):
    report = watch(CLIENT, "serial", 40)
    assert (report["round_trips"], attributed(report)) == (41, 40)
    assert_names_the_loop(report, "client")


@pytest.mark.parametrize(
    ("scenario", "count", "blocking"),
    [
        ("batch", 1000, 1),
        ("checked", 30, 30),
        ("prefetch", 30, 30),
        ("dlsym", 30, 30),
        ("threaded", 300, 300),
        ("overtaken", 30, 30),
        ("flood", 200000, 1),
        ("forked", 10, 30),
        ("serial", 40000, 40000),
    ],
)
def test_each_round_trip_has_a_stack(watch, scenario, count, blocking):
    report = watch(CLIENT, scenario, count)
    assert attributed(report) == blocking
    assert report["round_trips"] == blocking + len(report["connections"])


def test_follows_exec_and_merges_equal_stacks(watch):
    report = watch("sh", "-c", f'"{CLIENT}" serial 5; exec "{CLIENT}" serial 6')
    assert [site["round_trips"] for site in report["call_sites"]] == [11]


def test_a_client_is_described_once(watch, trace):
    watch(CLIENT, "serial")
    assert len(records(trace, kind="client")) == 1


def test_follows_dlopen(watch):
    script = f"import ctypes; ctypes.CDLL({str(PLUGIN)!r}).client_run(b'serial', 12)"
    report = watch(sys.executable, "-c", script)
    assert attributed(report) == 12
    assert_names_the_loop(report, PLUGIN.name)


def test_a_client_that_evades_the_library_is_counted_without_it(watch):
    script = (
        f"import ctypes, os; ctypes.CDLL({str(PLUGIN)!r}, os.RTLD_DEEPBIND)"
        ".client_run(b'serial', 12)"
    )
    report = watch(sys.executable, "-c", script)
    assert (report["round_trips"], attributed(report)) == (13, 0)


@pytest.mark.sniffs
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_works_with_the_sniffer(watch, server, monkeypatch, host):
    monkeypatch.setenv("DISPLAY", f"{host}:{server}")
    script = f'"{CLIENT}" prefetch 20; "{CLIENT}" serial 10000'
    report = watch("sh", "-c", script, options=["-i", "lo"])
    assert (report["round_trips"], attributed(report)) == (10022, 10020)
    assert {connection["program"] for connection in report["connections"]} == {"client"}
    assert_names_the_loop(report, "client")


def test_xlibs_waits_agree_with_the_wire(watch, record, trace):
    record("xterm", "-e", "true")
    inferred = analyse(trace)["round_trips"]
    assert watch("xterm", "-e", "true")["round_trips"] == pytest.approx(inferred, rel=0.02)


def test_xterms_colours_are_attributed_to_libxpm(watch):
    report = watch("xterm", "-e", "true")
    from_xpm = sum(
        site["round_trips"]
        for site in report["call_sites"]
        if any(frame["function"] == "XAllocColor" for frame in site["stack"])
        and any((frame["module"] or "").startswith("libXpm") for frame in site["stack"])
    )
    assert from_xpm > 0.9 * report["by_request"]["AllocColor"]["round_trips"] > 0


@pytest.fixture
def stripped(tmp_path):
    subprocess.run(["strip", "-o", tmp_path / PLUGIN.name, PLUGIN], check=True)
    script = f"import ctypes; ctypes.CDLL('{tmp_path / PLUGIN.name}').client_run(b'serial', 3)"
    return sys.executable, "-c", script


def test_a_stripped_function_gets_no_neighbours_name(watch, stripped):
    frames = frames_in(watch(*stripped), PLUGIN.name)
    assert [frame["function"] for frame in frames] == [None, "client_run"]


def test_a_program_replaced_since_it_ran_gets_no_names(watch, tmp_path):
    program = shutil.copy(CLIENT, tmp_path)
    # The other file is in place from the start, so that no look-up can come before it.
    script = f'exec 3<"{program}"; rm "{program}"; cp "{PLUGIN}" "{program} (deleted)"'
    report = watch("sh", "-c", f"{script}; /proc/self/fd/3 serial 3")
    assert {frame["function"] for frame in frames_in(report, "client (deleted)")} == {None}


def test_no_folder_reaches_the_trace(watch):
    (site,) = watch(CLIENT, "serial")["call_sites"]
    assert not any("/" in f"{frame['file']}{frame['module']}" for frame in site["stack"])


@pytest.mark.sniffs
def test_a_silent_debuginfod_is_given_up(record, trace, tmp_path, monkeypatch):
    if "libdebuginfod" not in subprocess.getoutput("/sbin/ldconfig -p"):
        pytest.skip("libdebuginfod is not installed")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
        result = record("xterm", "-e", "true", options=["--stacks"])
    assert result.stderr.count("debuginfod is too slow") == 1
    assert "XAllocColor" in [
        frame["function"] for frame in frames_in(analyse(trace), "libX11.so.6")
    ]


def test_runs_from_a_folder_that_ld_preload_cannot_name(trace, tmp_path):
    folder = tmp_path / "my tools: xcap"
    (folder / "capture" / "stacks").mkdir(parents=True)
    for name in ("xcap", "capture/stacks/libxcap-preload.so", "capture/stacks/xcap-symbols"):
        shutil.copy(BUILD / name, folder / name)
    script = f'"{CLIENT}" serial 4; echo "$LD_PRELOAD /dev/shm$XCAP_NOTES"'
    result = run(folder / "xcap", "--stacks", "-o", trace, "--", "sh", "-c", script)
    assert_names_the_loop(analyse(trace), "client")
    assert [os.path.lexists(path) for path in result.stdout.split()] == [False, False]
