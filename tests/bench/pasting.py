"""Checks the promises of xcaplab advise, by typing its commands into a real ssh -X session.

Each check is a run of the laboratory whose driver, at the desk, does what a user would.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import ImageChops, ImageGrab
from support import BUILD

ROOT = Path(__file__).resolve().parents[2]
LINK = "rtt=100ms,rate=10Mbit"
PROGRAMS = {
    "gitk": "gitk -n 100",
    "ds9": "ds9",
    "nedit": "nedit",
    "gv": "gv",
    "Swing": "java -jar /usr/share/doc/openjdk-17-jre-headless/demo/jfc/Notepad/Notepad.jar",
    "Qt": "featherpad",
    "GTK4": "gtk4-demo",
    "gnuplot": "gnuplot -p -e 'set terminal x11; plot sin(x)'",
}
# The laboratory's account on the host, and how to reach it.
GUEST = Path("/proc/fs/nfsd/guest")
SSH_CONFIG = f"""Host host
    HostName 192.0.2.1
    Port 2222
    User xcaplab
    IdentityFile {GUEST}/key
    UserKnownHostsFile {GUEST}/known_hosts
    StrictHostKeyChecking accept-new
    ForwardX11Trusted yes
"""
PASSWORD = "pasting"


def watch_screen(begin, length_s):
    """Gives the time from `begin` to the last change that was more than a cursor's."""
    reference, changed_s = ImageGrab.grab().convert("L"), None
    while (now_s := time.monotonic() - begin) < length_s:
        screen = ImageGrab.grab().convert("L")
        if sum(ImageChops.difference(screen, reference).histogram()[25:]) > 400:
            reference, changed_s = screen, now_s
        time.sleep(0.1)
    return changed_s


def prepare_desk():
    """Makes "host" a name for ssh, and gives the account what a user would have there."""
    config = GUEST / "ssh_config"
    config.write_text(SSH_CONFIG)
    ssh = GUEST / "bin/ssh"
    ssh.parent.mkdir()
    ssh.write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {config} "$@"\n')
    ssh.chmod(0o755)
    os.environ["PATH"] = f"{ssh.parent}:{os.environ['PATH']}"
    os.environ["VNC_VIA_CMD"] = 'ssh -f -L "$L:$H:$R" "$G" sleep 20'
    subprocess.run(["git", "clone", "--quiet", ROOT, GUEST / "work"], check=True)
    shutil.copy(BUILD / "xcap-nxagent", GUEST)
    (GUEST / ".vnc").mkdir(exist_ok=True)
    with open(GUEST / ".vnc/passwd", "wb") as file:
        os.fchmod(file.fileno(), 0o600)
        subprocess.run(["tigervncpasswd", "-f"], input=PASSWORD.encode(), stdout=file, check=True)
    os.environ["VNC_PASSWORD"] = PASSWORD


def paste(remedy, result):
    prepare_desk()
    login = f"{os.environ['USER']}@{os.uname().nodename}"
    at_desk = (remedy["desk_command"] or "ssh -X host").replace(login, "xcaplab@host")
    if not at_desk.startswith("ssh -X"):
        subprocess.Popen(at_desk, shell=True)
        time.sleep(25)
        at_desk = "ssh -X host"
    # ssh cannot use the abstract socket of the laboratory's server.
    over_tcp = {**os.environ, "DISPLAY": f"127.0.0.1{os.environ['DISPLAY']}"}
    session = subprocess.Popen(
        [*at_desk.split(), "bash", "-i"],
        env=over_tcp,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    )
    session.stdin.write(b"cd work; export LANG=C.UTF-8; echo logged' 'in\n")
    while b"logged in" not in (line := session.stdout.readline()):
        assert line, "ssh ended"
    command = remedy["command"].replace(str(BUILD), str(GUEST))
    begin = time.monotonic()
    session.stdin.write(f"{command}\n".encode())
    Path(result).write_text(json.dumps(watch_screen(begin, 1.5 * promised_s(remedy) + 6)))


def promised_s(remedy):
    return remedy["screen_s"] or remedy["predicted_s"]


def check(remedy, stem):
    result = Path(f"{stem}.json")
    driver = [sys.executable, __file__, "--paste", json.dumps(remedy), result]
    words = [
        "run",
        "--link",
        LINK,
        "--via=ssh",
        "--wm=openbox",
        "--settle=1s",
        "-o",
        f"{stem}.xcap",
    ]
    words += ["--drive", shlex.join(map(str, driver)), "--", "xlogo", "-geometry", "30x30-0-0"]
    with tempfile.TemporaryDirectory() as home, open(f"{stem}.log", "w") as log:
        environment = {**os.environ, "HOME": home, "XDG_RUNTIME_DIR": home}
        subprocess.run([BUILD / "xcaplab", *words], stdout=log, stderr=log, env=environment)
    return json.loads(result.read_text()) if result.exists() else None


def measure(name, folder, every):
    begin = time.monotonic()
    words = ["advise", "--json", "--link", LINK, "-o", folder / name, "--"]
    advice = subprocess.run(
        [BUILD / "xcaplab", *words, *shlex.split(PROGRAMS[name])],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        check=True,
    )
    took_s = time.monotonic() - begin
    (folder / f"{name}.json").write_bytes(advice.stdout)
    remedies = [r for r in json.loads(advice.stdout)["remedies"] if r["recommended"]]
    alone = [remedy for remedy in remedies if not remedy["desk_packages"]]
    kept = True
    for remedy in remedies:
        if every or remedy in remedies[:1] + alone[:1]:
            promise_s = promised_s(remedy)
            real_s = check(remedy, folder / name / f"pasted-{remedy['name']}")
            close = real_s is not None and abs(real_s - promise_s) <= max(0.15 * promise_s, 1)
            real = "nothing shown" if real_s is None else f"{real_s:.1f}"
            print(f"| {name} | {took_s:.0f} | {remedy['name']} | {promise_s:.1f} | {real} |")
            kept &= close
    return kept and took_s < 120


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="|".join(PROGRAMS))
    parser.add_argument("--every", action="store_true", help="paste every recommended command")
    parser.add_argument("--folder", type=Path, default=BUILD / "pasting")
    parser.add_argument("--paste", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.paste:
        return paste(json.loads(options.paste[0]), options.paste[1])
    sys.stdout.reconfigure(line_buffering=True)
    os.environ.update(LANG="C.UTF-8", USER=subprocess.getoutput("id -un"))
    print("| Program | advise took | Remedy | Promised | Pasted |\n|---|--:|---|--:|--:|")
    kept = [measure(name, options.folder, options.every) for name in options.programs or PROGRAMS]
    return 0 if all(kept) else "A promise was missed."


sys.exit(main())
