#!/usr/bin/python3
"""Repeats Kibrick and others, "Optimizing the use of X and VNC protocols for support of remote
observing"."""

from concurrent.futures import ThreadPoolExecutor

from study import LAB_PACKAGES, SSH_PACKAGES, analyse, figure, lab, make_picture, study, table

RTT_S = 0.1
OCEAN = f"rtt={RTT_S * 1000:.0f}ms,rate=30Mbit"
OCEAN_2004 = f"{OCEAN},window=8K"
VNC_LAYOUTS = {
    "Viewer beside the screen, compressed": "vnc-ssh-compressed",
    "Viewer beside the screen": "vnc-ssh",
    "Viewer beside ds9, compressed": "vnc-over-x-compressed",
    "Viewer beside ds9": "vnc-over-x",
}


def start_ds9(name: str, link: str, via: str) -> list[str]:
    result = lab(name, link, ["ds9"], f"--via={via}", "--wm=openbox", "--timeout=580s")
    return [figure(result["screen_s"]), figure(result["link_bytes"], 1e-3)]


def window_row(command: list[str], window_kib: int | None) -> list[str]:
    name = f"window-{window_kib or 'default'}"
    lab(name, f"{OCEAN},window={window_kib}K" if window_kib else OCEAN, command, "--settle=1s")
    report = analyse(name)
    sent = report["all"]["request"]
    return [
        f"{window_kib} KiB" if window_kib else "Linux's own",
        figure(window_kib * 1024 / RTT_S if window_kib else None, 1e-3),
        figure(sent["bytes"] / sent["block_send_s"], 1e-3),
        "yes" if any(found["kind"] == "small_window" for found in report["findings"]) else "no",
    ]


with study(
    LAB_PACKAGES,
    SSH_PACKAGES,
    "saods9 openbox tigervnc-standalone-server tigervnc-viewer x11-apps imagemagick",
):
    start_ds9("first", "rtt=0", "raw")
    local = start_ds9("local", "rtt=0", "raw")
    report = analyse("local", "--to=settled", f"--predict={OCEAN_2004}", f"--predict={OCEAN}")
    predicted = [figure(link["milestones_s"]["settled"]) for link in report["predictions"]]

    # Plain X takes most of the ten minutes, nearly all of it idle, so the rest runs meanwhile.
    with ThreadPoolExecutor() as pool:
        over_x = pool.submit(start_ds9, "x-compressed", OCEAN_2004, "ssh-compressed")
        picture = make_picture("picture", "-size", "512x512", "gradient:")
        windows = [window_row(picture, window_kib) for window_kib in (8, 16, 64, None)]
        over_vnc = [
            [layout, *start_ds9(f"{via}-8K", OCEAN_2004, via), *start_ds9(via, OCEAN, via)]
            for layout, via in VNC_LAYOUTS.items()
        ]

    table(
        f"ds9 until the screen is complete, at {OCEAN}",
        ["Layout", "Seconds, 8 KiB window", "kB on the link", "Seconds, Linux's own", "kB"],
        [
            ["No delay", "", "", *local],
            ["X, compressed", *over_x.result(), "", ""],
            ["X, predicted", predicted[0], "", predicted[1], ""],
            *over_vnc,
        ],
    )
    table(
        f"Where ds9's {report['round_trips']:,} round trips come from",
        ["Request", "Finding", "Round trips", "Predicted cost in seconds"],
        (
            [f["request"], f["kind"], f["waits"], figure(f["cost_s"])]
            for f in report["findings"][:4]
        ),
    )
    table(
        f"An image of 1 MB at {OCEAN}",
        ["Window", "Window / round-trip time, kB/s", "Measured, kB/s", "Reported as small_window"],
        windows,
    )
