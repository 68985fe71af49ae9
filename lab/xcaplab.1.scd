xcaplab(1)

# NAME

xcaplab - run an X application across an emulated network link

# SYNOPSIS

*xcaplab run* *--link* _LINK_ [*-o* _TRACE_] [_OPTION_...] *--* _COMMAND_...

*xcaplab matrix* *-o* _FOLDER_ [*--link* _LINK_]... [_OPTION_...] *--* _COMMAND_...

*xcaplab advise* *--link* _LINK_ [_OPTION_...] *--* _COMMAND_...

# DESCRIPTION

*xcaplab run* puts _COMMAND_ and an X server on two sides of an emulated link,
records the command's X traffic with *xcap*(1), and prints how long it took and
how many bytes crossed. The TCP is the kernel's own. It needs no root.

*xcaplab matrix* does so for every combination of links, transports and repeats,
and leaves traces, *results.csv* and charts in _FOLDER_. Given again, the same
command resumes, and tries failed cells once more. Rows of earlier links and
transports are kept. It is refused if the program or one of its libraries has
changed.

*xcaplab advise* tries on _COMMAND_ the variables and options that fit it,
*ssh -C*, nxagent, xpra and VNC. It checks that the same window appears, and ranks
them against plain *ssh -X*, with what each needs installed, what is lost and
the command to paste. It runs _COMMAND_ about a dozen times, each with a
throw-away home.

The command runs as you, with your files, terminal and environment, but it has
no capabilities and no network except the link. The run ends when the command
exits, when it has settled, after *--drive*, or at the timeout, and nothing that
it started outlives it. The screen at the end is saved beside the trace: that of
*app.xcap* as *app.screen.png*.

# LINKS

A link is a list of settings, such as *rtt=100ms,rate=10Mbit*.

*rtt*=_TIME_
	The round-trip time, half in each direction.

*rate*=_RATE_
	IP bits a second, in each direction. Unlimited by default.

*jitter*=_TIME_
	The round-trip time varies by up to this much either way. Packets stay in
	order.

*loss*=_SHARE_, *seed*=_N_
	The share of packets lost in each direction, such as 1%, and the seed for
	loss and jitter.

*queue*=_SIZE_
	Drops packets that would take the queue beyond this size. By default none
	is dropped.

*window*=_SIZE_
	Holds TCP's receive window at both ends to about this size.

*mtu*=_BYTES_
	The largest IP packet (1500).

*ip*=*4*|*6*
	The version of IP (4).

*via*=_NAME_
	The transport for this link, in place of *--via*.

For a matrix, *paper* stands for Packard and Gettys's twenty links, and is the
default: round trips of 0.2, 2, 20 and 200 ms, at 10 kbit/s to 100 Mbit/s.

# TRANSPORTS

*raw*
	X over TCP. This is the default.

*ssh*, *ssh-compressed*
	*ssh -Y* and *ssh -YC*.

*nx*
	A pair of nxproxy processes.

*nxagent*
	The command under *xcap-nxagent*(1), through *ssh -YC*. The trace is of the
	agent, and the times include starting it.

*xpra*
	An xpra server beside the application and its client beside the screen,
	joined by an ssh tunnel.

*vnc*, *vnc-ssh*, *vnc-ssh-compressed*
	Xvnc beside the application and vncviewer beside the screen, joined by TCP
	or by an ssh tunnel.

*vnc-over-x*, *vnc-over-x-compressed*
	Xvnc and vncviewer both beside the application, the viewer shown through
	ssh.

# OPTIONS

*-o*, *--output* _PATH_
	The trace of a run (*lab.xcap*; *-* is standard output), or the folder of a
	matrix. An existing trace is kept as _PATH_.old.

*-l*, *--link* _LINK_
	The link. A matrix takes the option several times.

*--via* _NAME_
	The transport. A matrix takes a list parted by commas, or *all*.

*--wm* _COMMAND_
	Runs a window manager, such as *openbox*, beside the application's X
	server and with its default settings. There is none by default.

*--drive* _COMMAND_
	Once the application has settled, runs _COMMAND_ with *sh -c* at the desk,
	where *xdotool*(1) can press keys and buttons without crossing the link or
	entering the trace. *xcap --mark* _NAME_ names the presses that follow.
	Each press is timed on the screen, so pause after it until the application
	has answered. The run ends when _COMMAND_ has ended and the application has
	settled again. Its output goes to standard error.

*--settle* _TIME_|*never*
	Ends the run once the application has drawn something, and then neither
	the screen nor the link has done more than blink a cursor for _TIME_ (5s).
	One that keeps painting the same picture is given twice as long.
	Give *never* for a command that must run to its end.

*--timeout* _TIME_|*never*
	Ends the run after _TIME_ (600s; *never* with *--own-display*). A matrix
	gives only the prediction for a cell that would take longer.

*--stacks*
	Records the call stack of each wait.

*--congestion* _NAME_
	TCP's congestion control (*cubic*).

*--screen* _WIDTH_x_HEIGHT_
	The size of the private screen (1280x1024).

*--server-args* _WORDS_
	More arguments for the application's X server, Xvfb or Xvnc, such as
	*-dumbSched*.

*--viewer-args* _WORDS_
	More arguments for vncviewer.

## For run

*--own-display*
	Shows the command on your *$DISPLAY*, so that you can feel the link. Your
	screen is not watched, so the run lasts until the command exits.

*--json*
	Prints the figures as JSON, and sends the command's output to standard
	error.

## For matrix

*--repeats* _N_
	Runs each cell _N_ times (1). The table and the charts show medians.

*-j*, *--jobs* _N_
	The most cells to run side by side (two for each processor, up to 8). Only
	cells that mostly wait for the link share the machine. Give 1 if two copies
	of the command must not run at once.

*--charts* *svg*|*png*|*pdf*
	The charts' format (*svg*).

## For advise

Its defaults are *--wm openbox* if that is installed, *--settle 3s*, and a
*--timeout* for each run of 750 round trips, at least 75 s (600 s with
*--drive*). With *--drive* it ranks by the start-up and the presses together.

*--own-home*
	Uses your own home and session bus, for one run at a time.

*-o*, *--output* _FOLDER_
	Keeps each run's trace, output and screenshot there.

*-j*, *--jobs* _N_
	The most runs side by side (10).

*--json*
	Prints *link* and *remedies*, the best first. Each has *name*, *command*
	for the host, *desk_command* to run once before it, *works*, *recommended*,
	*problem*, *screen_s* as measured, *predicted_s*, *action_s* and
	*predicted_action_s* for the mean press, *host_packages*, *desk_packages*
	and *loses*. What is unknown or absent is null. The command as given has the
	name *unchanged*.

# SIGNALS

During a run, SIGUSR1 sets a mark in the trace, and SIGUSR2 pauses or resumes
the recording. SIGINT, SIGTERM and SIGHUP end the run and finish its trace.

# EXIT STATUS

A run gives the command's status if it exited, 0 if it settled, that of
*--drive* if there was one, 124 at the timeout, and 128 plus the signal if interrupted. A matrix gives 1 if any cell
failed. Advice gives 1 if the command fails even with no delay. Otherwise 1 is a failure and 2 is wrong usage.

# EXAMPLES

	xcaplab run --link rtt=20ms,rate=100Mbit -o xterm.xcap -- xterm

	xcaplab run --link rtt=50ms --via ssh-compressed --own-display -- xterm

	xcaplab run --link rtt=50ms --wm openbox --drive 'xdotool key alt+f' -- mousepad

	xcaplab advise --link rtt=100ms,rate=10Mbit -- gitk

	xcaplab matrix --link rtt=20ms,rate=10Mbit --via raw,ssh,vnc -o xterm -- xterm

# SEE ALSO

*xcap*(1), *xcapanalyse*(1), *netplot*(1), *xcap-nxagent*(1)
