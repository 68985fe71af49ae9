"""Replays each fuzz target's seeds, and every input that once broke it."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import BUILD, run

HERE = Path(__file__).parent
TARGETS = sorted(path.stem for path in HERE.glob("*.c") if path.stem != "replay")


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_and_finds_pass(target, tmp_path):
    subprocess.run([sys.executable, HERE / "seeds.py", target, BUILD, tmp_path], check=True)
    seeds = list(tmp_path.iterdir())
    assert seeds
    run(f"tests/fuzz/fuzz-{target}", *seeds, *HERE.glob(f"finds/{target}/*"))
