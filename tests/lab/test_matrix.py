"""xcaplab matrix."""

import csv
import os
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from support import BUILD, analyse, run

pytestmark = pytest.mark.usefixtures("laboratory")

CLIENT = BUILD / "tests/lab/lab-client"


def words(folder, links, script, *options):
    """The script gets the test client as $0, and the folder as $1."""
    links = [word for link in links for word in ("--link", link)]
    options = ["--server-args=-extension GLX", *options]  # for a quick start
    return ["matrix", "-o", folder, *links, *options, "--", "sh", "-c", script, CLIENT, folder]


def rows(folder):
    with open(folder / "results.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_a_matrix_leaves_traces_a_table_and_charts(tmp_path):
    links = ["rtt=5ms,rate=1Mbit", "rtt=10ms,rate=10Mbit"]
    result = run("xcaplab", *words(tmp_path, links, '"$0" sync 10', "--via", "raw,ssh"))
    table = rows(tmp_path)
    assert [(row["link"], row["via"]) for row in table] == [
        (link, via) for link in links for via in ("raw", "ssh")
    ]
    for row in table:
        assert row["state"] == "measured"
        assert analyse(tmp_path / row["trace"])["round_trips"] == int(row["round_trips"]) == 11
        assert float(row["duration_s"]) >= 11 * float(row["rtt_s"])
        assert int(row["link_bytes"]) > int(row["x_bytes"])
        assert float(row["predicted_duration_s"]) >= 11 * float(row["rtt_s"])
    for chart in ("raw-by-rate", "ssh-by-rtt", "transports"):
        assert ElementTree.parse(tmp_path / f"{chart}.svg").getroot().tag.endswith("svg")
    assert "[4/4]" in result.stderr
    assert len(result.stdout.splitlines()) == 5


def test_charts_name_the_application_and_not_its_wrapper(tmp_path):
    run("xcaplab", *words(tmp_path, ["rtt=0,rate=100Mbit"], "LC_ALL=C xterm -e true; true"))
    assert "xterm" in ElementTree.parse(tmp_path / "transports.svg").getroot().itertext()


def test_a_failed_cell_costs_no_other_and_is_tried_again(tmp_path):
    script = 'echo >>"$1/runs"; [ "$(wc -l <"$1/runs")" != 2 ] && "$0" sync 1'
    command = words(tmp_path, ["rtt=1ms,rate=100Mbit"], script, "--repeats", "2", "--jobs", "1")
    run("xcaplab", *command, status=1)
    assert [(row["state"], row["problem"]) for row in rows(tmp_path)] == [
        ("failed", "the command ended with status 1"),
        ("measured", ""),
    ]
    kept = rows(tmp_path)[1]

    run("xcaplab", *command)
    assert (tmp_path / "runs").read_text() == "\n" * 4
    assert rows(tmp_path)[0]["state"] == "measured"
    assert rows(tmp_path)[1] == kept

    other = run("xcaplab", *words(tmp_path, ["rtt=1ms,rate=100Mbit"], "true"), status=1)
    assert "choose a new folder" in other.stderr


def test_earlier_rows_stay_when_other_cells_are_asked_for(tmp_path):
    def matrix(links, *options):
        return run("xcaplab", *words(tmp_path, links, '"$0" upload 1', *options))

    matrix(["rtt=1ms,rate=10kbit", "rtt=0ms"], "--repeats", "2")
    before = rows(tmp_path)
    assert [row["state"] for row in before] == ["predicted"] * 2 + ["measured"] * 2
    assert "2 cells: 1 to run, 1 already done" in matrix(["rtt=0ms,via=vnc", "rtt=0ms"]).stderr
    *kept, new = rows(tmp_path)
    assert kept == before
    assert (new["via"], new["state"], new["predicted_duration_s"]) == ("vnc", "measured", "")


@pytest.mark.parametrize("replaced", ["wrapper", "client", "libxcb.so.1"])
def test_a_replaced_program_is_not_mixed_with_its_results(tmp_path, replaced):
    maps = subprocess.run(["ldd", CLIENT], capture_output=True, text=True).stdout.split()
    shutil.copy(maps[maps.index("libxcb.so.1") + 2], tmp_path)
    shutil.copy(CLIENT, tmp_path / "client")
    (tmp_path / "wrapper").write_text("LD_LIBRARY_PATH=$PWD ./client sync 1; date >>output\n")
    (tmp_path / "output").touch()

    def matrix(link, status):
        command = words(tmp_path / "results", [link], "sh wrapper output")
        return run("xcaplab", *command, cwd=tmp_path, status=status)

    matrix("rtt=1ms", 0)
    before = rows(tmp_path / "results")
    shutil.copy2(tmp_path / replaced, tmp_path / "new")
    os.rename(tmp_path / "new", tmp_path / replaced)
    assert f"{replaced} has changed" in matrix("rtt=2ms", 1).stderr
    assert rows(tmp_path / "results") == before


def test_a_program_replaced_during_the_matrix_stops_it(tmp_path):
    client = shutil.copy(CLIENT, tmp_path / "client")
    script = f'{client} sync 1; [ ! -e "$1/files.txt" ] || cp "$0" {client}'
    command = words(tmp_path, ["rtt=1ms", "rtt=2ms"], script, "--jobs", "1")
    assert "client has changed" in run("xcaplab", *command, status=1).stderr
    assert [row["state"] for row in rows(tmp_path)] == ["waiting", "waiting"]


def test_an_interrupted_baseline_gives_the_status_of_the_signal(tmp_path):
    command = words(tmp_path, ["rtt=1ms"], "sleep 600")
    with subprocess.Popen([BUILD / "xcaplab", *command], stderr=subprocess.PIPE, text=True) as lab:
        assert "baseline" in lab.stderr.readline()
        lab.send_signal(signal.SIGINT)
        assert lab.wait(60) == 128 + signal.SIGINT


def test_the_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / "baseline.xcap").write_text("mine")
    refusal = run("xcaplab", *words(tmp_path, ["rtt=1ms"], '"$0" sync 1'), status=1)
    assert "baseline.xcap would be overwritten" in refusal.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_mistyped_command_does_not_spoil_the_folder(tmp_path):
    run("xcaplab", *words(tmp_path, ["rtt=1ms"], "false"), status=1)
    options = ["--charts", "PNG", "--screen", "640 × 480"]
    run("xcaplab", *words(tmp_path, ["rtt=1ms"], '"$0" sync 1', *options))
    assert "screen: 640x480" in (tmp_path / "experiment.txt").read_text()
    assert (tmp_path / "transports.png").exists()


def test_an_unknown_congestion_control_is_named(tmp_path):
    command = words(tmp_path, ["rtt=1ms"], "true", "--congestion", "absent")
    assert "no congestion control 'absent'" in run("xcaplab", *command, status=1).stderr


def test_an_interrupted_matrix_resumes(tmp_path):
    script = 'echo >>"$1/runs"; "$0" sync 1; [ "$(wc -l <"$1/runs")" -lt 3 ] || [ -e "$1/go" ]'
    links = ["rtt=1ms,rate=100Mbit", "rtt=2ms,rate=100Mbit"]
    command = words(tmp_path, links, script + " || sleep 600", "--jobs", "1")
    with subprocess.Popen([BUILD / "xcaplab", *command], stderr=subprocess.PIPE, text=True) as lab:
        assert any("[1/2]" in line for line in lab.stderr)
        lab.send_signal(signal.SIGTERM)
        assert lab.wait(60) == 128 + signal.SIGTERM
    assert sorted(row["state"] for row in rows(tmp_path)) == ["measured", "waiting"]

    (tmp_path / "go").touch()
    assert "1 to run, 1 already done" in run("xcaplab", *command).stderr
    assert [row["state"] for row in rows(tmp_path)] == ["measured", "measured"]


def test_a_cell_beyond_the_timeout_is_only_predicted(tmp_path):
    run("xcaplab", *words(tmp_path, ["rtt=1ms,rate=10kbit"], '"$0" upload 1'))
    (row,) = rows(tmp_path)
    assert (row["state"], row["duration_s"], row["trace"]) == ("predicted", "", "")
    assert float(row["predicted_duration_s"]) > (8 << 20) / 10e3


def test_a_command_that_allows_one_instance_ends_up_alone(tmp_path):
    # The first cell keeps the lock until the second has been refused it.
    script = """
        [ -e "$1/baseline.done" ] || { touch "$1/baseline.done"; exec "$0" sync 1; }
        exec 9>"$1/lock"
        flock --nonblock 9 || { touch "$1/refused"; exit 1; }
        until [ -e "$1/refused" ]; do sleep 0.05; done
        exec "$0" sync 1
    """
    result = run(
        "xcaplab", *words(tmp_path, ["rtt=400ms,rate=1Mbit", "rtt=400ms,rate=2Mbit"], script)
    )
    assert "again alone" in result.stderr
    assert [row["state"] for row in rows(tmp_path)] == ["measured", "measured"]
