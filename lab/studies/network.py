#!/usr/bin/python3
"""Repeats Packard and Gettys, "X Window System Network Performance"."""

import shlex
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from study import (
    LAB_PACKAGES,
    SSH_PACKAGES,
    Figures,
    analyse,
    figure,
    lab,
    make_picture,
    matrix,
    study,
    table,
)

LAN = "rtt=2ms,rate=100Mbit"
CORNERS = [f"rtt={rtt},rate={rate}" for rtt in ("2ms", "200ms") for rate in ("100Mbit", "1Mbit")]
WM = "--wm=openbox"
APPLICATIONS = {
    "KWrite": "exec kwrite",
    "Nautilus": "exec nautilus /usr/share/common-licenses",
    "Firefox": "exec firefox-esr --profile ~/firefox about:license",
    "Session": "openbox & kwrite & nautilus & xterm & xclock & wait",
}
# No welcome pages, and no offer to recover from the way that the last run was ended.
FIREFOX_PREFERENCES = """
user_pref("browser.aboutwelcome.enabled", false);
user_pref("browser.startup.homepage_override.mstone", "ignore");
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("browser.sessionstore.resume_from_crash", false);
user_pref("toolkit.startup.max_resumed_crashes", -1);
"""
SETTINGS = {
    "firefox/user.js": FIREFOX_PREFERENCES,
    # Across a link, Nautilus is so busy drawing its spinner that it never lists the folder.
    ".config/gtk-4.0/settings.ini": "[Settings]\ngtk-enable-animations=false\n",
}
WALLPAPER = "/usr/share/backgrounds/gnome/adwaita-l.webp"
PICTURE_SIZE = "1024x830"  # 3.4 MB, like the paper's desktop background
XTERM = ["-e", "sh", "-c", "head -23 /usr/share/common-licenses/GPL-2; sleep infinity"]
XFT = "xterm -fa 'DejaVu Sans Mono'"
FONTS = {
    "Core, C locale": "LANG=C xterm",
    "Xft, C locale": f"LANG=C {XFT}",
    "Core, UTF-8": "xterm",
    "Xft, UTF-8": XFT,
    "Xft, UTF-8, small core fonts": f"{XFT} -fn fixed -fb fixed -fw fixed -fwb fixed",
}


def application(name: str) -> list[str]:
    return ["dbus-run-session", "sh", "-c", APPLICATIONS[name]]


def start_up(name: str) -> Figures:
    """Reports on the second start, since the first one fills caches and makes a profile."""
    options = ["--settle=3s", "--timeout=90s", *([] if name == "Session" else [WM])]
    lab(f"{name}-first", "rtt=0", application(name), *options)
    lab(name, LAN, application(name), *options)
    return analyse(name, "--to=settled", *(f"--predict={link}" for link in CORNERS))


def network_states(reports: dict[str, Figures]) -> None:
    table(
        f"Table 1: seconds in each state until settled, at {LAN}",
        ["", "Connections", "Idle", "Block Send", "Block Reply", "Total Network Delay", "MB"],
        (
            [
                name,
                len(report["connections"]),
                figure(report["all"]["request"]["idle_s"]),
                figure(report["all"]["request"]["block_send_s"]),
                figure(report["all"]["block_reply_s"]),
                figure(report["total_network_delay_s"]),
                figure(report["milestone_bytes"]["settled"], 1e-6),
            ]
            for name, report in reports.items()
        ),
    )


def synchronous_requests(reports: dict[str, Figures]) -> None:
    waits = [
        Counter({name: row["round_trips"] for name, row in report["by_request"].items()})
        for report in reports.values()
    ]
    commonest = [name for name, _ in sum(waits, Counter[str]()).most_common(8)]
    table(
        "Table 2: round trips until settled",
        ["Request", *reports],
        [
            *([name, *(counts[name] for counts in waits)] for name in commonest),
            ["All round trips", *(report["round_trips"] for report in reports.values())],
            [
                "Atoms asked for",
                *(r["by_request"]["InternAtom"]["count"] for r in reports.values()),
            ],
        ],
    )


def latency_against_bandwidth(reports: dict[str, Figures]) -> None:
    table(
        "Predicted seconds until the first paint / until settled, for raw X",
        ["Link", *reports],
        (
            [link, *(" / ".join(figure(m[key]) for key in ("painted", "settled")) for m in row)]
            for i, link in enumerate(CORNERS)
            for row in [[report["predictions"][i]["milestones_s"] for report in reports.values()]]
        ),
    )


def proxies(name: str, command: list[str], links: list[str]) -> None:
    transports = ["raw", "ssh-compressed", "nx"]
    options = [WM, "--settle=3s", "--jobs=8", f"--via={','.join(transports)}"]
    cells = matrix(f"{name}-proxies", links, command, *options)
    table(
        f"{name}: seconds until the screen is complete (kB on the link)",
        ["Link", *transports],
        (
            [
                link,
                *(
                    f"{figure(cell['screen_s'])} ({figure(cell['link_bytes'], 1e-3)})"
                    for cell in cells
                    if cell["link"] == link
                ),
            ]
            for link in links
        ),
    )


def images() -> None:
    gradient = make_picture("gradient", "-size", PICTURE_SIZE, "gradient:navy-skyblue")
    wallpaper = make_picture("wallpaper", WALLPAPER, "-resize", f"{PICTURE_SIZE}!")
    rows = []
    for name, command, rate in (
        ("Gradient", gradient, "10kbit"),
        ("Wallpaper", wallpaper, "1Mbit"),
    ):
        for via in ("ssh-compressed", "nx"):
            link = f"rtt=2ms,rate={rate}"
            result = lab(f"{name}-{via}", link, command, f"--via={via}", "--settle=2s")
            rows.append(
                [
                    f"{name} at {rate}, {via}",
                    figure(result["x_bytes"], 1e-6),
                    figure(result["link_bytes"], 1e-3),
                    figure(result["screen_s"]),
                    figure(result["x_bytes"] / result["screen_s"], 8e-6),
                ]
            )
    table("One image", ["", "MB of X", "kB on the link", "Seconds", "Effective Mbit/s"], rows)


def font_row(case: str) -> list[object]:
    name = f"fonts-{list(FONTS).index(case)}"
    command = ["env", *shlex.split(FONTS[case]), *XTERM]
    result = lab(name, "rtt=20ms,rate=1Mbit", command, "--settle=2s")
    requests = analyse(name)["by_request"]
    return [
        case,
        result["round_trips"],
        figure(requests.get("QueryFont", {}).get("reply_bytes", 0), 1e-3),
        figure(requests.get("RENDER:AddGlyphs", {}).get("bytes", 0), 1e-3),
        figure(result["screen_s"]),
    ]


def fonts() -> None:
    # These runs spend their time waiting for the link, so they can share the machine.
    with ThreadPoolExecutor() as pool:
        rows = pool.map(font_row, FONTS)
    heads = ["Fonts", "Round trips", "kB of metrics", "kB of glyphs", "Seconds"]
    table("xterm at rtt=20ms,rate=1Mbit", heads, rows)


with study(
    LAB_PACKAGES,
    SSH_PACKAGES,
    "nxproxy openbox dbus-daemon kwrite nautilus firefox-esr xterm x11-apps xfonts-base",
    "fonts-dejavu-core imagemagick gnome-backgrounds",
):
    for file, text in SETTINGS.items():
        (Path.home() / file).parent.mkdir(parents=True)
        (Path.home() / file).write_text(text)

    start_ups = {name: start_up(name) for name in APPLICATIONS}
    network_states(start_ups)
    synchronous_requests(start_ups)
    latency_against_bandwidth(start_ups)
    proxies("KWrite", application("KWrite"), CORNERS)
    images()
    fonts()
