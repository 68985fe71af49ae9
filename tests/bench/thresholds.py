"""Scales each threshold of the analysis by four and by a quarter, and sees whether a test fails.

The tests are built once, with a copy of thresholds.h that takes the factor from the environment.
"""

import os
import re
import subprocess
import sys

from support import BUILD, ROOT

SCALED = BUILD / "thresholds"
DEFINITION = re.compile(r"^#define (\w+) (.+)$", re.M)
SCALE = """#include <stdlib.h>
#define SCALED(name, value) \\
	(getenv(name) ? (typeof(value))((value) * atof(getenv(name))) : (value))
"""


def build(header):
    """Returns the test with a case for each threshold, and that which has those of actions."""
    copy = SCALED / "include" / "analyse" / "thresholds.h"
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(SCALE + DEFINITION.sub(r'#define \1 SCALED("SCALE_\1", \2)', header))
    options = ["-Dtests=true", "-Db_lto=false", "-Doptimization=0", "-Dwarning_level=0"]
    options.append(f"-Dc_args=-iquote{SCALED / 'include'}")
    if not (SCALED / "build.ninja").exists():
        subprocess.run(["meson", "setup", SCALED, ROOT, *options], check=True, stdout=sys.stderr)
    targets = [f"tests/analyse/{name}" for name in ("test-thresholds", "test-actions")]
    subprocess.run(["ninja", "--quiet", "-C", SCALED, *targets], check=True)
    return [SCALED / target for target in targets]


def passes(command, **scales):
    return not subprocess.run(command, env=os.environ | scales, capture_output=True).returncode


def main():
    header = (ROOT / "analyse" / "thresholds.h").read_text()
    thresholds, actions = build(header)
    cases = subprocess.check_output([thresholds, "-l"], text=True).split()
    loose = 0
    for name, _ in DEFINITION.findall(header):
        command = [thresholds, "-p", f"/{name}"] if f"/{name}" in cases else [actions]
        unnoticed = [f for f in ("0.25", "4") if passes(command, **{f"SCALE_{name}": f})]
        verdict = unnoticed and f"passes when scaled by {' and by '.join(unnoticed)}"
        if not passes(command):
            verdict = "fails as it stands"
        loose += bool(verdict)
        print(f"{name:24}{verdict or 'is pinned on both sides'}")
    return 1 if loose else 0


if __name__ == "__main__":
    sys.exit(main())
