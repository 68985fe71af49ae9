"""The programs whose predictions accuracy.py checks against the laboratory."""

import dataclasses
import shlex

SWING = "/usr/share/doc/openjdk-17-jre-headless/demo/jfc"
LICENCES = "/usr/share/common-licenses"
XGB = "go install github.com/jezek/xgb/examples/{}@v1.1.1"


@dataclasses.dataclass(frozen=True)
class Program:
    name: str
    toolkit: str
    command: str
    # Chosen without seeing their predictions, which are only for judging finished work.
    held_out: bool = False
    exits: bool = False
    # How long to record a local run that does not exit: its start-up, and some seconds of quiet.
    record_s: int = 7
    # If it may never let the link rest: after how many round-trip times the laboratory ends it.
    limit_rtts: int = 0
    # Builds it, for those that Debian lacks.
    install: str = ""

    @property
    def argv(self):
        return shlex.split(self.command)


REAL = [
    Program("xterm", "Xt", "xterm -e sh"),
    Program("xedit", "Xt", f"xedit {LICENCES}/BSD"),
    Program("gv", "Xt", "gv"),
    Program("urxvt", "Xlib", "urxvt -e sh"),
    Program("nedit", "Motif", f"nedit {LICENCES}/BSD"),
    Program("xpdf", "Motif", "xpdf"),
    Program("tkdiff", "Tk", f"tkdiff {LICENCES}/GPL-1 {LICENCES}/GPL-2"),
    Program("tkcon", "Tk", "tkcon"),
    Program("flsudoku", "FLTK", "flsudoku"),
    Program("gtk3-demo", "GTK 3", "gtk3-demo"),
    Program("mousepad", "GTK 3", f"mousepad --disable-server {LICENCES}/BSD"),
    Program("galculator", "GTK 3", "galculator"),
    Program("gtk4-demo", "GTK 4", "gtk4-demo", record_s=10),
    Program("gnome-calculator", "GTK 4", "gnome-calculator", record_s=10),
    Program("featherpad", "Qt 5", f"featherpad --standalone {LICENCES}/BSD"),
    Program("speedcrunch", "Qt 5", "speedcrunch"),
    Program("qt6ct", "Qt 6", "qt6ct"),
    Program("linguist", "Qt 6", "/usr/lib/qt6/bin/linguist"),
    Program("notepad", "Swing", f"java -jar {SWING}/Notepad/Notepad.jar", record_s=10),
    Program(
        "metalworks",
        "Swing",
        f"java -jar {SWING}/Metalworks/Metalworks.jar",
        record_s=10,
    ),
    Program(
        "ffplay", "SDL 2", "ffplay -loglevel error -f lavfi testsrc=size=640x480:rate=1:duration=1"
    ),
    Program("grafx2", "SDL 2", "grafx2"),
    Program("xfe", "FOX", f"xfe {LICENCES}"),
    Program("emacs", "Emacs", "emacs -Q"),
    Program(
        "chromium",
        "Chromium",
        "chromium --no-sandbox --test-type --no-first-run --hide-crash-restore-bubble "
        "--password-store=basic --window-size=800,600 about:blank",
        record_s=15,
    ),
    Program(
        "shotgun",
        "x11rb",
        "shotgun --geometry 640x480+0+0 shot.png",
        exits=True,
        install="cargo install --debug --locked shotgun@2.5.1",
    ),
    Program(
        "simple_window",
        "x11rb",
        "simple_window",
        install="cargo install --debug x11rb@0.14.0 --example simple_window "
        "--features cursor,resource_manager,tracing,tracing-subscriber/env-filter",
    ),
    Program("shapes", "xgb", "shapes", install=XGB.format("shapes")),
    Program("atoms", "xgb", "atoms -requests 50", exits=True, install=XGB.format("atoms")),
]
REAL += [
    dataclasses.replace(program, held_out=True)
    for program in (
        Program("editres", "Xt", "editres"),
        Program("xmgrace", "Motif", "xmgrace"),
        Program("tkinfo", "Tk", "tkinfo"),
        Program("fluid", "FLTK", "fluid"),
        Program("wxhexeditor", "wxWidgets", f"wxHexEditor {LICENCES}/BSD"),
        Program("geany", "GTK 3", f"geany --new-instance {LICENCES}/BSD"),
        Program("gnome-text-editor", "GTK 4", "gnome-text-editor --standalone", record_s=10),
        Program("qpdfview", "Qt 5", "qpdfview"),
        Program("designer", "Qt 6", "/usr/lib/qt6/bin/designer"),
        Program("stylepad", "Swing", f"java -jar {SWING}/Stylepad/Stylepad.jar", record_s=10),
        Program("milkytracker", "SDL 2", "milkytracker", limit_rtts=900),
        Program(
            "firefox",
            "Firefox",
            "firefox-esr --no-remote about:blank",
            record_s=20,
            limit_rtts=1500,
        ),
        Program(
            "list_fonts",
            "x11rb",
            "list_fonts",
            exits=True,
            install="cargo install --debug x11rb@0.14.0 --example list_fonts",
        ),
        Program("create-window", "xgb", "create-window", install=XGB.format("create-window")),
    )
]

# tests/clients describes them.
SYNTHETIC = [
    Program(name, kind, command, exits=True)
    for name, kind, command in (
        ("serial", "libxcb", "xcb-client serial 40"),
        ("threads", "libxcb", "xcb-client threads 40"),
        ("drawing-thread", "libxcb", "xcb-client drawing-thread 40"),
        ("xlib-threads", "Xlib", "xlib-client threads 20"),
        ("xlib-drawing-thread", "Xlib", "xlib-client drawing-thread 40"),
        ("pipelined", "libxcb", "xcb-client pipelined 400"),
        ("never-waits", "libxcb", "xcb-client never-waits 2000"),
        ("upload", "libxcb", "xcb-client upload 8"),
        ("download", "libxcb", "xcb-client download 8"),
        ("nagle", "libxcb", "xcb-client nagle 20"),
        ("socket-serial", "none", "socket-client serial 40"),
        ("socket-pipelined", "none", "socket-client pipelined 400"),
        ("socket-never-waits", "none", "socket-client never-waits 2000"),
    )
]
