"""The remedies that the report offers for real programs."""

import os

import pytest
from support import ROOT, analyse, run, xvfb

TK = "for {set i 0} {$i < 60} {incr i} {pack [entry .e$i]}; update; exit"
LINK = "rtt=100ms,rate=10Mbit"


@pytest.fixture(scope="module")
def display():
    with xvfb("-extension", "GLX") as number:
        yield number


@pytest.fixture
def report(display, tmp_path):
    def report(*command, **variables):
        trace = tmp_path / "trace.xcap"
        environment = {**os.environ, "DISPLAY": f":{display}", "LC_ALL": "C.UTF-8", **variables}
        run("xcap", "-o", trace, "--", *command, env=environment, input=TK)
        return analyse("--predict", LINK, trace)

    return report


def remedies(report):
    return {remedy["name"]: remedy for remedy in report["remedies"]}


def test_a_switch_gives_the_time_predicted_and_is_then_not_offered(report):
    before = remedies(report("wish", XMODIFIERS=""))
    after = report("wish", XMODIFIERS="@im=nothing")
    assert set(before) == {"no-input-method", "nxagent", "xpra"}
    assert before["no-input-method"]["command"] == "XMODIFIERS=@im=nothing wish"
    real_s = after["predictions"][0]["duration_s"]
    assert before["no-input-method"]["predicted_s"] == pytest.approx(real_s, rel=0.15, abs=1)
    assert "no-input-method" not in remedies(after)


def test_options_are_offered_until_they_are_used(report):
    assert {"xterm-no-icon", "xterm-small-fonts"} <= set(remedies(report("xterm", "-e", "true")))
    after = remedies(report("xterm", "-xrm", "*iconHint:none", "-fn", "6x13", "-e", "true"))
    assert not {"xterm-no-icon", "xterm-small-fonts"} & set(after)


def test_a_trace_names_the_switches_and_keeps_no_variable(report):
    noted = report("wish", XMODIFIERS="@im=nothing", GDK_GL="disable,private")
    assert noted["notes"]["switches"] == "no-input-method,gtk3-no-opengl"
    assert "private" not in str(noted)


@pytest.mark.parametrize(
    ("trace", "switches"),
    [("ds9", {"no-input-method"}), ("gtk3-demo", {"gtk3-no-opengl", "gtk3-plain-input"})],
)
def test_switches_are_of_the_programs_own_toolkit(trace, switches):
    offered = set(remedies(analyse(ROOT / "traces" / f"{trace}.xcap")))
    assert offered - {"nxagent", "xpra", "ssh-compressed"} == switches


def test_the_text_says_what_the_trouble_is():
    text = run("xcapanalyse", ROOT / "traces/ds9.xcap").stdout
    assert "the trouble is delay, not bandwidth" in text
    assert "\n  XMODIFIERS=@im=nothing ds9\n" in text
