"""Which waits --stacks counts, and what it calls them."""

import os
import re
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


def line_of(comment, file="client.c"):
    lines = Path(__file__).with_name(file).read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if re.search(rf"(/\*|#) {comment}\b", line))


def frames_in(report, module):
    site = max(report["call_sites"], key=lambda site: site["round_trips"])
    return [frame for frame in site["stack"] if frame["module"] == module]


def need_debuginfod():
    if "libdebuginfod" not in subprocess.getoutput("/sbin/ldconfig -p"):
        pytest.skip("libdebuginfod is not installed")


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


def test_works_where_libxcb_binds_its_own_functions(watch, tmp_path):
    """As on Ubuntu. Debian's static library links only if its data is bound too."""
    library = tmp_path / "libxcb.so.1"
    link = "-shared -Wl,-Bsymbolic,--whole-archive -l:libxcb.a -Wl,--no-whole-archive -lXau -lXdmcp"
    subprocess.run(["cc", "-o", library, *link.split()], check=True)
    for scenario, blocking in (("serial", 30), ("checked", 30), ("batch", 1), ("threaded", 30)):
        report = watch("env", f"LD_LIBRARY_PATH={tmp_path}", CLIENT, scenario, 30)
        assert attributed(report) == blocking
    script = f"LD_LIBRARY_PATH={tmp_path} ldd {CLIENT}"
    assert str(library) in subprocess.getoutput(script)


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


@pytest.mark.parametrize("place", ["beside", "build-id", "debuginfod", "another build"])
def test_debug_information_found_later_gives_lines(
    watch, stripped, trace, tmp_path, monkeypatch, place
):
    assert frames_in(watch(*stripped), PLUGIN.name)[0]["line"] in (None, 0)
    build_id = re.search(r"Build ID: (\w+)", subprocess.getoutput(f"readelf -n {PLUGIN}"))[1]
    (tmp_path / PLUGIN.name).unlink()
    found = tmp_path / {
        "build-id": f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug",
        "debuginfod": f"server/buildid/{build_id}/debuginfo",
    }.get(place, f"{PLUGIN.name}.debug")
    found.parent.mkdir(parents=True, exist_ok=True)
    source = CLIENT if place == "another build" else PLUGIN
    subprocess.run(["objcopy", "--only-keep-debug", source, found], check=True)
    monkeypatch.chdir(tmp_path)
    if place == "build-id":
        monkeypatch.setenv("XCAP_DEBUG_PATH", f"/nowhere:{tmp_path}/debug")
    if place == "debuginfod":
        need_debuginfod()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"file://{tmp_path}/server")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    if place == "another build":
        assert {frame["file"] for frame in frames_in(analyse(trace), PLUGIN.name)} == {None}
    else:
        assert_names_the_loop(analyse(trace), PLUGIN.name)


def test_an_event_wait_has_the_stack_that_asked(watch):
    findings = watch(CLIENT, "events", 20)["findings"]
    # On a busy machine, not every reaction is prompt enough to count as a wait.
    assert sum(each["waits"] for each in findings if "await_properties" in str(each)) > 10


def test_an_image_has_its_stack_window_and_size(watch, trace):
    watch(CLIENT, "images", 10)
    dump = run("xcapanalyse", "--dump", trace).stdout
    stacks = dict(re.findall(r"- stack +id=(\d+) (.*)", dump))
    images = 0
    for writer, image in re.findall(r"writer .* stack=(\d+)|PutImage (.*)", dump):
        if writer:
            stack = stacks[writer]
        else:
            assert re.search(r"drawable=0x\w+ width=200 height=100", image)
            images += "send_images" in stack and "xcb_put_image" in stack
    assert images == 10


def missing_frames(trace):
    return {note.value for note in records(trace, kind="note") if note.key == "missing frames"}


# Other interpreters, each with tkinter, may be listed between colons.
@pytest.mark.parametrize("python", os.environ.get("XCAP_PYTHONS", sys.executable).split(":"))
def test_python_shows_its_own_functions_and_lines(watch, trace, python):
    report = watch(python, Path(__file__).with_name("pointer.py"))
    waits, stacks = {}, {}
    for site in report["call_sites"]:
        own = [frame for frame in site["stack"] if frame["module"] == "pointer.py"]
        place = own and (own[0]["function"], own[0]["file"], own[0]["line"])
        waits[place or None] = waits.get(place or None, 0) + site["round_trips"]
        stacks[own and own[0]["function"] or None] = site["stack"]
    for function, word, count in (
        ("poll_pointer", "thirty", 30),
        ("poll_again", "twenty", 20),
        ("größe_測定", "five", 5),
    ):
        assert waits[function, "pointer.py", line_of(word, "pointer.py")] == count
    # A callback lies between the C that it calls and the C that called it.
    order = " ".join(f"{frame['module']}:{frame['function']}" for frame in stacks["größe_測定"])
    assert re.search("libtk.*tkinter:.*winfo_pointerxy.*on_idle.*libtcl.*mainloop.*<module>", order)
    assert "_PyEval" not in order and "/" not in order
    assert missing_frames(trace) == {"Tcl"}


def test_a_c_program_misses_no_frames(watch, trace):
    watch(CLIENT, "serial")
    assert missing_frames(trace) == set()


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
    need_debuginfod()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
        result = record("xterm", "-e", "true", options=["--stacks"])
    assert result.stderr.count("debuginfod is too slow") == 1
    monkeypatch.delenv("DEBUGINFOD_URLS")
    assert "XAllocColor" in [
        frame["function"] for frame in frames_in(analyse(trace), "libX11.so.6")
    ]


def test_runs_from_a_folder_that_ld_preload_cannot_name(trace, tmp_path):
    folder = tmp_path / "my tools: xcap"
    for name in ("xcap", "capture/stacks/libxcap-preload.so", "symbols/xcap-symbols"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(BUILD / name, folder / name)
    script = f'"{CLIENT}" serial 4; echo "$LD_PRELOAD /dev/shm$XCAP_NOTES"'
    result = run(folder / "xcap", "--stacks", "-o", trace, "--", "sh", "-c", script)
    assert_names_the_loop(analyse(trace), "client")
    assert [os.path.lexists(path) for path in result.stdout.split()] == [False, False]
