"""A trace keeps the names that are public, and none that tells of the user or the machine."""

import os
import subprocess

import pytest
from support import BUILD, DATA, run, xvfb
from x11.test_privacy import capturing

USER, HOST, DOCUMENT = "zelphine", "quorravane", "wibblesworth"
SECRETS = [USER, HOST, DOCUMENT]

# Under another identity, opens a document in NEdit and then lists the server's atoms.
# Whatever it starts ends with its namespace.
SESSION = f"""
hostname {HOST}
echo "{USER}:x:0:0::$PWD:/bin/sh" > passwd
mount --bind passwd /etc/passwd
echo text > {DOCUMENT}.txt
nedit -server &
xdotool search --sync --name Untitled
nedit-nc -noask -wait "$PWD/{DOCUMENT}.txt" &
xdotool search --sync --name {DOCUMENT} && xlsatoms
"""


def contents(trace):
    return subprocess.check_output(["zstdcat", trace]).decode(errors="replace")


@pytest.mark.sniffs
def test_no_name_of_the_user_or_machine_is_kept(tmp_path):
    apart = ["unshare", "--map-root-user", "--uts", "--mount", "--pid", "--fork", "--kill-child"]
    apart += ["--mount-proc"]
    with xvfb("-listen", "tcp") as display, capturing() as capture:
        env = {"DISPLAY": f"127.0.0.1:{display}", "HOME": str(tmp_path), "USER": USER}
        session = ["--", *apart, "sh", "-ec", SESSION]
        run("xcap", "-o", "relayed", *session, cwd=tmp_path, env=env | {"PATH": os.environ["PATH"]})
    (tmp_path / "pcap").write_bytes(capture)
    run("xcap", "-r", "pcap", "-o", "converted", cwd=tmp_path)
    run("xcap", "-r", "pcap", "-o", "private", "--keep-names", cwd=tmp_path)

    private = contents(tmp_path / "private")
    assert [secret for secret in SECRETS if secret not in private] == []
    for trace in ("relayed", "converted"):
        kept = contents(tmp_path / trace)
        assert "_MOTIF_WM_HINTS" in kept
        assert [secret for secret in SECRETS if secret in kept] == []


def test_the_machine_id_in_the_atom_of_dbus_is_not_kept(tmp_path):
    for options, kept in ([], False), (["--keep-names"], True):
        run("xcap", "-r", DATA / "predict" / "gtk.pcap.gz", "-o", tmp_path / "trace", *options)
        assert ("_user_" + "0" * 32 in contents(tmp_path / "trace")) == kept


def test_a_constant_of_the_program_is_kept_but_not_its_argument(tmp_path):
    with xvfb() as display:
        env = os.environ | {"DISPLAY": f":{display}"}
        client = BUILD / "tests" / "x11" / "interns"
        run("xcap", "-o", tmp_path / "trace", "--", client, DOCUMENT, "CONSTANT", env=env)
    dump = run("xcapanalyse", "--dump", tmp_path / "trace").stdout.splitlines()
    requests = [line for line in dump if "request InternAtom" in line]
    assert [line.partition(" name=")[2] for line in requests] == ['"OWN_CONSTANT"', "", ""]


@pytest.mark.parametrize(
    "command",
    [
        ["xterm", "-e", "true"],
        ["gtk3-demo", "--run=button_box", "--autoquit"],
        ["sh", "-c", "featherpad & xdotool search --sync --name FeatherPad; kill $!"],
        ["sh", "-c", "echo 'pack [entry .e]; update; exit' | wish"],
    ],
    ids=["xterm", "gtk", "qt", "tk"],
)
def test_a_toolkits_ordinary_atoms_keep_their_names(command, tmp_path):
    with xvfb() as display:
        env = os.environ | {"DISPLAY": f":{display}", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
        env |= {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
        run("xcap", "-o", tmp_path / "trace", "--", *command, env=env)
    dump = run("xcapanalyse", "--dump", tmp_path / "trace").stdout.splitlines()
    requests = [line for line in dump if "request InternAtom" in line]
    assert len(requests) > 5
    assert [line for line in requests if " name=" not in line] == []
