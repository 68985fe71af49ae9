"""The sample captures of protocol traps, and the memory that many connections take."""

import json

import pytest
from support import BUILD, DATA, analyse, run, sanitised

EXPECTED = json.loads((DATA / "expected.json").read_text())


def assert_includes(actual, expected):
    for key, value in expected.items():
        if isinstance(value, dict):
            assert_includes(actual[key], value)
        else:
            assert actual[key] == value, key


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("wire/")])
def test_a_trap_gives_its_known_counts(name, tmp_path):
    run("xcap", "-r", DATA / name, "-o", tmp_path / "trace")
    assert_includes(analyse(tmp_path / "trace"), EXPECTED[name])


@pytest.mark.parametrize(
    ("kind", "at_once", "in_all", "messages_each"),
    [
        ("ordinary", 10_000, 10_000, 2),
        ("brief", 1, 1_000_000, 1),
        ("unanswered", 10_000, 10_000, 2000),
        ("boastful", 10_000, 10_000, 0),
        ("unrecognised", 10_000, 10_000, 0),
    ],
)
def test_memory_is_bounded(kind, at_once, in_all, messages_each):
    crowd = BUILD / "tests" / "x11" / "crowd"
    scale = 50 if sanitised() else 1
    result = run(crowd, max(at_once // scale, 1), in_all // scale, kind)
    messages, peak_kb = map(int, result.stdout.split())
    assert messages == messages_each * in_all // scale
    assert scale > 1 or peak_kb < 128_000
