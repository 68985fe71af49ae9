"""Runs each case of the C test suites as a test of its own."""

import os

import pytest
from support import BUILD, run


def cases():
    for suite in sorted(BUILD.glob("tests/*/test-*")):
        if suite.is_file() and os.access(suite, os.X_OK):
            for line in run(suite, "-l").stdout.splitlines():
                if line.startswith("/"):
                    yield pytest.param(suite, line, id=f"{suite.name}{line}")


@pytest.mark.parametrize(("suite", "case"), list(cases()))
def test_unit(suite, case):
    result = run(suite, "-p", case, status=None)
    assert result.returncode == 0, result.stdout + result.stderr
