"""The programs whose clicks and keys accuracy.py checks, each with the steps that drive it.

A step is a mark's name and xdotool's commands. Points are on a screen of 1280 by 1024 with openbox.
Each press is followed by a pause that is long enough on the slowest link.
"""

import dataclasses
import shlex

from programs import LICENCES, Program

# Each of these is timed on the screen, and predicted.
SCORED = "menu", "dialog", "typing", "scrolling"
# The screen cannot time these, so the prediction is compared with the laboratory's trace.
TRACED = "fast typing", "selecting", "resizing", "dropping"


def point(x, y):
    return "pointing", f"mousemove {x} {y} sleep 2"


def menu(x, y, pause_s=11):
    return [point(x, y), ("menu", f"click 1 sleep {pause_s}"), ("closing", "key Escape sleep 4")]


def dialog(press, pause_s=14):
    return [("dialog", f"{press} sleep {pause_s}")]


def scrolling(button=5, pause_s=4.3):
    return [("scrolling", f"click {button} sleep {pause_s} " * 3)]


def typing(pause_s=2.3):
    slowly = "".join(f"key {letter} sleep {pause_s} " for letter in "word")
    return [("typing", slowly), ("fast typing", "type --delay 300 quickbrown"), pause(2 * pause_s)]


def pause(seconds):
    return "pausing", f"sleep {seconds}"


def drag(button, x, y, motions=30, hold_s=1):
    moves = f"mousemove_relative -- {x} {y} sleep 0.05 " * motions
    return f"mousedown {button} sleep 0.1 {moves} sleep {hold_s} mouseup {button} sleep 4"


def editing(x, y):
    """Scrolls, types, selects and resizes in a text that lies under this point."""
    return [
        point(x, y),
        *scrolling(),
        ("focusing", "click 1 sleep 4"),
        *typing(),
        ("selecting", drag(1, 4, 2)),
        ("resizing", f"keydown alt {drag(3, 3, 2)} keyup alt"),
    ]


@dataclasses.dataclass(frozen=True)
class Session(Program):
    steps: tuple = ()

    @property
    def script(self):
        return "\n".join(f"xcap --mark '{mark}'; xdotool {words}" for mark, words in self.steps)


def session(name, toolkit, command, *steps):
    """The program finds a copy of a long text as text.txt."""
    script = f"cp {LICENCES}/GPL-3 text.txt; exec {command}"
    return Session(f"{name}-driven", toolkit, f"sh -c {shlex.quote(script)}", steps=steps)


SESSIONS = [
    session(
        "mousepad",
        "GTK 3",
        "mousepad --disable-server text.txt",
        *menu(337, 291),
        *editing(700, 600),
        *dialog("key ctrl+o"),
    ),
    session(
        "gtk4",
        "GTK 4",
        "gtk4-demo-application",
        *menu(660, 464, 20),
        point(660, 535),
        ("focusing", f"click 1 sleep 3 key {' Return '.join('ABCDEFGHIJ')} sleep 25"),
        *typing(6),
        pause(12),
        *scrolling(4, 7),
        point(700, 464),
        ("opening", "click 1 sleep 20 mousemove 700 505 sleep 8"),
        *dialog("click 1", 40),
    ),
    session(
        "featherpad",
        "Qt 5",
        "featherpad --standalone text.txt",
        *menu(310, 278),
        *editing(700, 560),
        *dialog("key ctrl+o"),
    ),
    session(
        "tkdiff",
        "Tk",
        f"tkdiff {LICENCES}/GPL-2 text.txt",
        *menu(46, 212),
        point(300, 600),
        *scrolling(),
        ("selecting", drag(1, 4, 2)),
        *dialog("key ctrl+f"),
        *typing(),
    ),
    session(
        "nedit",
        "Motif",
        "nedit text.txt",
        *menu(411, 357),
        *editing(700, 560),
        pause(8),
        *dialog("key ctrl+o"),
    ),
    session(
        "emacs",
        "Emacs",
        "emacs -Q text.txt",
        *menu(284, 194),
        *editing(700, 600),
        point(333, 228),
        *dialog("click 1"),
    ),
    session(
        "chromium",
        "Chromium",
        "chromium --no-sandbox --test-type --no-first-run --hide-crash-restore-bubble "
        "--password-store=basic --window-size=800,600 text.txt",
        *menu(787, 73),
        point(400, 400),
        *scrolling(),
        ("selecting", drag(1, 4, 2)),
        *dialog("key ctrl+d"),
        *typing(),
    ),
    session(
        "drop",
        "GTK 3 to Qt 5",
        "sh -c 'mousepad --disable-server text.txt & featherpad --standalone & wait'",
        ("placing", "search --onlyvisible --class featherpad windowmove 660 0 sleep 2"),
        ("placing", "search --onlyvisible --class mousepad windowmove 0 0 sleep 2"),
        point(300, 300),
        ("focusing", "click 1 sleep 3 key ctrl+a sleep 3"),
        ("dropping", drag(1, 4, 0, 160, 8)),
    ),
]
