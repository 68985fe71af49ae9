"""xcaplab advise, and the script that runs a command under nxagent."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from PIL import Image
from support import BUILD, run, xvfb

pytestmark = pytest.mark.usefixtures("laboratory")

PROGRAMS = "bash cat grep mkfifo mktemp od rm sh sleep ssh ssh-keygen tail tr wish xauth Xvfb"
# Each widget costs two round trips while there is an input method.
WIDGETS = """
    close [open $env(HOME)/used w]
    for {set i 0} {$i < 150} {incr i} {
        grid [label .l$i -text $text] -row [expr $i / 10] -column [expr $i % 10] -sticky news
        grid columnconfigure . [expr $i % 10] -minsize 50
    }"""


@pytest.fixture
def programs():
    """A PATH with ssh and no other transport. The laboratory's ssh cannot see /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for program in PROGRAMS.split():
            Path(folder, program).symlink_to(shutil.which(program))
        yield Path(folder)


@pytest.fixture
def advise(tmp_path, programs):
    for folder in ("home", "tmp"):
        (tmp_path / folder).mkdir()

    def advise(script, *options, **more):
        (tmp_path / "my script.tcl").write_text(script)
        environment = {**os.environ, "PATH": programs, "HOME": tmp_path / "home"}
        environment.update(TMPDIR=tmp_path / "tmp", XMODIFIERS="")
        words = ["advise", "--link=rtt=5ms", "--settle=0.7s", "--server-args=-extension GLX"]
        words += [*options, "--", "wish", "my script.tcl"]
        return run("xcaplab", *words, env=environment, cwd=tmp_path, **more)

    return advise


def test_a_switch_is_measured_and_ranked_and_missing_transports_are_named(advise, tmp_path):
    rows = json.loads(advise("set text label" + WIDGETS, "--json").stdout)["remedies"]
    best, by_name = rows[0], {row["name"]: row for row in rows}
    assert best["command"] == "XMODIFIERS=@im=nothing wish 'my script.tcl'"
    assert best["works"] and best["recommended"]
    assert best["screen_s"] < by_name["unchanged"]["screen_s"]
    assert by_name["xpra"]["works"] is by_name["xpra"]["screen_s"] is None
    assert "install the package nxagent" in by_name["nxagent"]["problem"]
    assert not [*(tmp_path / "home").iterdir(), *(tmp_path / "tmp").iterdir()]


def test_a_blank_window_and_a_crash_do_not_work(advise, programs):
    agent = programs / "nxagent"
    agent.write_text("#!/bin/sh\nexit 1\n")
    agent.chmod(0o755)
    blank = 'set text [expr {$env(XMODIFIERS) eq "" ? "label" : ""}]'
    recommended, others = advise(blank + WIDGETS).stdout.split("Not recommended")
    assert "XMODIFIERS" not in recommended + others
    assert "its window is blank" in others
    assert "it ends with status 1" in others


def test_a_window_that_a_child_keeps_is_judged(advise, tmp_path):
    (tmp_path / "child.tcl").write_text("pack [label .l -text $env(HOME) -font fixed]")
    script = "exec wish child.tcl >& /dev/null &; exit"
    advise(script, "-o", "runs")
    with Image.open(tmp_path / "runs/unchanged_with_no_delay.screen.png") as screen:
        assert screen.convert("RGB").getbbox()


def test_a_command_that_fails_anyway_is_explained(advise):
    message = advise("puts stderr {no licence}; exit 3", status=1).stderr
    assert "status 3: no licence" in message
    assert "--own-home" in message


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("advise -- true", "needs one link"),
        ("advise --link paper -- true", "needs one link"),
        ("advise --link rtt=1ms,via=vnc -- true", "leave out via"),
        ("advise --link rtt=1ms --own-display -- true", "--own-display"),
        ("run --link rtt=1ms --own-home -- true", "is for advise"),
    ],
)
def test_wrong_usage_is_explained(words, complaint):
    assert complaint in run("xcaplab", *words.split(), status=2).stderr


def test_nxagent_answers_for_the_desk(tmp_path):
    words = ["run", "--json", "-o", tmp_path / "lab.xcap", "--link", "rtt=1ms", "--via", "nxagent"]
    script = f"set text label{WIDGETS}; update; exit 7\n"
    environment = {**os.environ, "HOME": tmp_path, "XMODIFIERS": ""}
    result = run("xcaplab", *words, "--", "wish", input=script, env=environment, status=7)
    assert 0 < json.loads(result.stdout)["round_trips"] < 150


def test_each_agent_has_its_own_display_and_needs_its_cookie(tmp_path):
    script = BUILD / "xcap-nxagent"
    inner = f"""echo $DISPLAY; {script} printenv DISPLAY
        xdpyinfo >/dev/null && ! XAUTHORITY=/dev/null xdpyinfo"""
    with xvfb("-extension", "GLX") as display:
        environment = {**os.environ, "DISPLAY": f":{display}", "TMPDIR": tmp_path}
        result = subprocess.run(
            [script, "sh", "-c", inner], env=environment, capture_output=True, timeout=60
        )
    assert result.returncode == 0, result.stderr
    assert len(set(result.stdout.split())) == 2
