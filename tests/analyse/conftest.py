"""What the tests of the analysis share: a display, and recording on it."""

import itertools
import os

import pytest
from support import run, xvfb


@pytest.fixture(scope="module")
def display():
    with xvfb() as number:
        yield number


@pytest.fixture
def record(display, tmp_path):
    numbers = itertools.count()

    def record(*command, options=(), status=0):
        trace = tmp_path / f"{next(numbers)}.xcap"
        env = {**os.environ, "DISPLAY": f":{display}"}
        run("xcap", *options, "-o", trace, "--", *command, env=env, status=status)
        return trace

    return record
