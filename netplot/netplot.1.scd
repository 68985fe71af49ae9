netplot(1)

# NAME

netplot - plot an X11 trace, in a window or to a file

# SYNOPSIS

*netplot* [_OPTION_...] [_FILE_...]++
*netplot* [_OPTION_...] *--compare* _BEFORE_ _AFTER_++
*netplot* [_OPTION_...] *--follow* _TRACE_

# DESCRIPTION

*netplot* shows where an X11 program waited for the network, and for which
request and function, as recorded or as it would run on another link. _FILE_ is
a trace made by *xcap*(1), a packet capture, or a plot in xplot's language, which
may be gzipped; *-* is standard input. Several traces are read as one, in order.
For the window it runs *netplot-window*, which takes the same arguments.

A trace has a track and four panels on one time axis.

*Actions*, *frames*
	A bar for each key, click, scroll or drag, until its last drawing; and a
	tick for each frame. Milestones and marks stand above, by name.

*States*
	A strip for each connection, coloured by what holds it up, with its errors,
	retransmissions and capture gaps.

*Round trips*
	Their running count. A steady ramp is a program bound by latency; each
	stretch bears the name of the request that cost the most there.

*Requests*, *Replies and events*
	The bytes of one connection, between the staircases of acknowledgements and
	of the window. Zoomed in, a packet is a bar, an X message is an arrow, and a
	thin line joins each reply to its request.

# OPTIONS

*-o*, *--output* _FILE_
	Write one page to send (*.html*), a picture (*.png*, *.svg* or *.pdf*) or
	xplot's language (*.xpl*), and open no window. The page has the report, the
	plot and the flame graph, and needs no script or network. This needs no display. *-* is standard output. An existing
	file is kept as _FILE_.old. The file shows a run of typing only as a whole,
	unless it is not a page and the run fills half of the range given by *--from* and *--to*.

*--format* *html*|*png*|*svg*|*pdf*|*xpl*
	The format, if the name does not tell it. Standard output defaults to PNG.

*-p*, *--predict* _LINK_
	Show the trace as it would run on a link such as *rtt=100ms,rate=10Mbit*,
	which may add *via=ssh* or *via=ssh-compressed*. Every time is then the
	simulator's, as are numbers given to *--from* and *--to*.

*--compare*
	Set two traces on one time axis, each from its start. The window and the page
	also say what changed.

*-f*, *--follow*
	Read a file, rotation or pipe that is still being recorded, and show its
	last 30 s. The window holds still while you zoom or measure; Home goes on.

*--from* _WHEN_, *--to* _WHEN_
	Show a range. _WHEN_ is a time from the first packet, such as *1.5* or
	*200ms*, or a milestone: *connected*, *mapped*, *painted* or *settled*.

*--view* _LIST_
	The panels, separated by commas: *actions*, *states*, *round-trips*,
	*requests*, *replies*, *sequence* (the last two) or *all*. By default a
	comparison has no bytes; nor has a window under 780 pixels high, if round
	trips cost over twice as much as they do.

*-c*, *--connection* _ID_|_PROGRAM_
	Plot this connection, and count only its round trips. By default all are
	counted, and the bytes are those of the one held up longest in the range.

*--size* _WIDTH_**x**_HEIGHT_
	From 320 to 16384 pixels each way. The default is 1280x800.

*--scale* _N_
	Give a PNG _N_ times the pixels each way, for print or HiDPI.

*--theme* *light*|*dark*
	By default files are light, and the window follows GTK's theme.

*-h*, *--help*, *--version*
	Show the options or the version.

# THE WINDOW

The findings, the totals, the callers and the report follow the range that is
measured, or else the one in view.

[[ *Gesture*
:< *Effect*
|  Drag
:  Zoom to the box; from beside an axis, on that axis alone
|  Click, Backspace
:  Go back
|  Wheel, +, -
:  Zoom
|  Middle-drag, Ctrl+drag, arrows
:  Pan
|  Home
:  Show everything
|  Point
:  Show a message's size, wait, arguments and call site
|  Right-drag, Shift+drag
:  Measure a range, as *xcapanalyse --from --to* does
|  Rest the pointer
:  Find the message in the list, with its whole stack
|  Drag a heading, [, ]
:  Resize the plots
|  l, Ctrl+L
:  Predict for the next link; type one
|  Click an action, a, A
:  Zoom to it; the keys go from the slowest down
|  Click a caller
:  Show its flame graph and its waits
|  Click a finding
:  Zoom to it; *n* then steps through its requests
|  Ctrl+F, Enter, Shift+Enter
:  Filter the messages; next; previous
|  Alt+F, Alt+C, Alt+M, Alt+R, Alt+H
:  Go to the findings, callers, messages, report or changes
|  1, 2, 3, 4, 5, F8, F9
:  Show or hide a panel, the actions, the lists or the sidebar
|  Ctrl+O, Ctrl+S
:  Open files; save the view
|  ?
:  List every key

# SEARCH

A message must match every word, in any letter case.

[[ *Word*
:< *Matches*
|  intern, WM_STATE, tooltip
:  Part of its name, of an atom, colour or font, or of a function that waited
|  0x40050a
:  A resource among its arguments
|  is:wait
:  A request that was waited for
|  is:request, is:reply, is:event, is:error
:  Its kind
|  -WORD
:  Whatever WORD does not

# LIMITS

A trace may have 60 million messages and packets together and 250,000
connections, and take 1 GB in memory. xplot files may have, together and
unpacked, 25 million lines, 1 GB, 200 MB of labels and 10,000 plots, with 4096
bytes in a line.

# ENVIRONMENT

*G_MESSAGES_DEBUG=netplot*
	The window prints each view, card, search and measurement that it shows,
	and the place of each named widget.

# EXIT STATUS

0 for success, 1 for failure and 2 for wrong usage.

# EXAMPLES

Explore a start-up:

	xcap -o app.xcap -- xterm++
netplot app.xcap

See it over ssh at 100 ms, and make a page for a bug report:

	netplot app.xcap --predict rtt=100ms,via=ssh++
netplot app.xcap --predict rtt=100ms,via=ssh -o report.html

Draw its round trips up to the first paint, for a paper:

	netplot app.xcap --to painted --view round-trips --size 800x400 -o trips.pdf

See both directions of tcptrace's plot on one axis:

	netplot a2b_tsg.xpl b2a_tsg.xpl

# SEE ALSO

*xcap*(1), *xcapanalyse*(1), *xcaplab*(1), *xplot.org*(1), *tcptrace*(1)
