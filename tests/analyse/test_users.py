"""A daemon's rotation: who suffers, and when. users.c says what the users do."""

import os
import random
import shutil

import pytest
from support import DATA, analyse, run

BUSY = ["--from", "9:10", "--to", "9:20"]


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


def generate(folder, *arguments):
    run("tests/analyse/users", folder / "r.xcap", *arguments)
    return folder / "r.xcap"


@pytest.fixture(scope="module")
def rotation(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("rotation"), 3, 1800, 300)


def files(rotation):
    return sorted(rotation.parent.glob("r-*.xcap"))


def ranked(*args):
    return [(group["name"], group["round_trips"]) for group in analyse(*args)["groups"]]


@pytest.mark.parametrize(
    ("by", "wanted"),
    [
        ("user", [("61001", 26010), ("61002", 3210), ("61000", 3210)]),
        ("Displays", [(":11", 26010), (":12", 3210), (":10", 3210)]),
        ("program", [("editor", 26400), ("viewer", 6030)]),
    ],
)
def test_ranking_of_ten_minutes(rotation, by, wanted):
    assert ranked("--by", by, *BUSY, rotation) == wanted


def test_one_command_names_the_worst_user_and_program(rotation):
    lines = run("xcapanalyse", "--by", "user", *BUSY, *files(rotation)).stdout.splitlines()
    assert lines[1] == "Mon 2026-03-02 09:10:00 to 09:20:00 UTC"
    assert lines[3].split() == ["520", "s", "26,010", "1.9", "MB", "61001", "editor"]


def test_a_users_delay_is_that_of_their_programs(rotation):
    worst = analyse("--by", "user", rotation)["groups"][0]
    rows = analyse("-c", "user=61001", rotation)["connections"]
    assert {(row["uid"], row["display"]) for row in rows} == {(61001, 11)}
    for key in ("round_trips", "total_network_delay_s"):
        assert worst[key] == pytest.approx(sum(row[key] for row in rows))


def test_findings_and_predictions_are_of_the_worst_program_alone(rotation):
    report, alone = analyse(rotation), analyse("-c", "pid=1003", rotation)
    assert (report["programs"], alone["programs"]) == (93, 1)
    assert (report["subject"]["pid"], report["subject"]["round_trips"]) == (1003, 26401)
    assert [finding["request"] for finding in report["findings"]] == ["GetGeometry"]
    for key in ("findings", "predictions", "milestones_s", "path"):
        assert report[key] == alone[key]
    assert report["round_trips"] == 26401 + 2 * 3601 + 90 * 201
    assert len(report["connections"]) == 93

    text = run("xcapanalyse", "-", input=b"".join(map(read, files(rotation))), text=False).stdout
    assert text.startswith(b"93 programs") and b"-c pid=1005" in text
    assert b"InternAtom" not in text


def read(path):
    return path.read_bytes()


def test_start_up_belongs_to_a_program(rotation):
    assert analyse("-c", "viewer", "-c", "6", "--from", "9:00", rotation)["programs"] == 90
    late = analyse("-c", "pid=1093", rotation)
    assert late["milestones_s"]["connected"] == pytest.approx(1740.03, abs=0.01)
    continued = analyse("-c", "pid=1003", files(rotation)[2])
    assert set(continued["milestones_s"].values()) == {None}


def test_processes_named_one_by_one_are_one_program(rotation):
    report = analyse("-c", "pid=1001,pid=1002", rotation)
    assert (report["programs"], report["round_trips"]) == (1, 3601 + 201)


def test_recordings_of_two_commands_are_two_programs(tmp_path):
    for name, capture in (("a", "xterm-rtt100"), ("b", "mousepad-rtt20")):
        source = DATA / "apps" / f"{capture}.pcap.gz"
        run("xcap", "-r", source, "--note", f"program={name}", "-o", tmp_path / name)
    both = analyse(tmp_path / "a", tmp_path / "b")
    assert (both["programs"], both["subject"]["program"]) == (2, "a")
    assert analyse(tmp_path / "a", tmp_path / "a")["programs"] == 1


def test_ids_are_the_same_in_each_file(rotation):
    def pids(*args):
        return {row["id"]: row["pid"] for row in analyse(*args)["connections"]}

    last = pids(files(rotation)[-1])
    assert last.items() < pids(rotation).items()
    assert pids("-c", max(last), files(rotation)[-1]) == {93: 1093}


def test_files_outside_the_range_are_not_read(rotation, tmp_path):
    for path in files(rotation):
        shutil.copy(path, tmp_path)
    copies = files(tmp_path / "r.xcap")
    os.truncate(copies[-1], copies[-1].stat().st_size - 9)
    copies[1].unlink()
    span = ["--by", "user", "--from", "9:16", "--to", "9:19"]
    report = analyse(*span, tmp_path / "r.xcap")
    assert (report["caveats"], report["at_least"]) == ([], [])
    assert report["groups"] == analyse(*span, rotation)["groups"]
    assert "round_trips" in analyse(*BUSY, tmp_path / "r.xcap")["at_least"]


@pytest.mark.parametrize(
    "when",
    [
        "600",
        "10m",
        "09:10",
        "9:10:00.0",
        " 9:10 AM ",
        "9.10am",
        "9:10\u202fa.m.",
        "Monday 9:10",
        "2026-03-02 09:10",
        "2026-03-02T09:10:00Z",
        "2026-03-02T10:10:00+01:00",
        "2026/3/2 4:10 -0500",
        "2 March at 9:10",
        "Mar 2nd, 2026, 9:10",
        "02.03.2026 09:10",
        "Mon Mar  2 09:10:00 UTC 2026",
    ],
)
def test_a_time_as_people_type_it(rotation, when):
    assert analyse("-c", "3", "--from", when, rotation)["all"]["begin_s"] == 600


def test_times_are_local(rotation, monkeypatch):
    monkeypatch.setenv("TZ", "EST5")
    report = analyse("-c", "3", "--from", "4:10 EST", rotation)
    assert (report["all"]["begin_s"], report["origin_time"]) == (
        600,
        "2026-03-02T04:00:00.000000-05:00",
    )


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--from", "02/03/2026 9:10"], 2, "2026-03-02 or 2026-02-03"),
        (["--from", "25:00"], 2, "not a time of day"),
        (["--from", "2026-02-30"], 2, "not a time"),
        (["--from", "1:30"], 1, "runs from Mon 2026-03-02 09:00:00"),
        (["--from", "9:20", "--to", "9:10"], 1, "does not hold"),
        (["--by", "host"], 2, "user, program or display"),
        (["--by", "user", "--dump"], 2, "--by"),
        (["-c", "user=61009"], 1, "no connection"),
    ],
)
def test_what_is_unclear_is_refused(rotation, options, status, words):
    assert words in run("xcapanalyse", *options, rotation, status=status).stderr


def test_a_time_that_comes_twice_needs_its_day(tmp_path):
    days = generate(tmp_path, 1, 25 * 3600, 3600)
    assert "more than once" in run("xcapanalyse", *BUSY, days, status=1).stderr
    for begin, end, begin_s in (("Tue 9:10", "9:20", 87000), ("23:55", "0:05", 53700)):
        report = analyse("--from", begin, "--to", end, days)
        assert (report["all"]["begin_s"], report["round_trips"]) == (begin_s, 3210)


def test_no_budget_is_met_by_one_program_of_several(rotation):
    run("xcapanalyse", "--budget", "round_trips=30000", rotation, status=3)
    run("xcapanalyse", "--budget", "round_trips=30000", "-c", "pid=1003", rotation)
    result = run("xcapanalyse", "--budget", "predicted_s=1d", rotation, status=3)
    assert "several programs" in result.stderr


def test_any_words_give_a_range_or_one_message(rotation):
    parts = "9 09 24 60 2026 1970 2100 99999999999 : . - / + T Z am pm # Mar mon today é".split()
    chance = random.Random(18)
    for _ in range(150):
        ends = ["".join(chance.choices([*parts, " ", ":"], k=chance.randint(1, 7))) for _ in "ab"]
        options = [f"--from={ends[0]}", f"--to={ends[1]}"][: chance.randint(1, 2)]
        result = run("xcapanalyse", "--by=user", *options, files(rotation)[0], status=None)
        assert result.returncode in (0, 1, 2) and "GLib" not in result.stderr, options
