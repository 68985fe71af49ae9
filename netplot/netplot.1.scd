netplot(1)

# NAME

netplot - plot an X11 trace, in a window or to a file

# SYNOPSIS

*netplot* [_OPTION_...] [_FILE_...]

# DESCRIPTION

*netplot* shows where an X11 program waited for the network, and for which
request. _FILE_ is a trace made by *xcap*(1), a packet capture, or a plot in
xplot's language, which may be gzipped; *-* is standard input. Several traces
are read as one, in order.

A trace has four panels on one time axis.

*States*
	A strip for each connection, coloured by what holds it up, with its errors,
	retransmissions and capture gaps. Milestones and marks stand above.

*Round trips*
	Their running count. A steady ramp is a program bound by latency; each
	stretch bears the name of the request that cost the most there.

*Requests*, *Replies and events*
	The bytes of one connection, between the staircases of acknowledgements and
	of the window. Zoomed in, a packet is a bar, an X message is an arrow, and a
	thin line joins each reply to its request.

# OPTIONS

*-o*, *--output* _FILE_
	Write a picture (*.png*, *.svg* or *.pdf*) or xplot's language (*.xpl*), and
	open no window. This needs no display. *-* is standard output. An existing
	file is kept as _FILE_.old. The file shows a run of typing only as a whole,
	unless the run fills half of the range given by *--from* and *--to*.

*--format* *png*|*svg*|*pdf*|*xpl*
	The format, if the name does not tell it. Standard output defaults to PNG.

*--from* _WHEN_, *--to* _WHEN_
	Show a range. _WHEN_ is a time from the first packet, such as *1.5* or
	*200ms*, or a milestone: *connected*, *mapped*, *painted* or *settled*.

*--view* _LIST_
	The panels, separated by commas: *states*, *round-trips*, *requests*,
	*replies*, *sequence* (the last two) or *all*.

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
|  Click a finding
:  Zoom to it; *n* then steps through its requests
|  Ctrl+F, Enter, Shift+Enter
:  Search by name; next; previous
|  1, 2, 3, 4
:  Show or hide a panel
|  Ctrl+O, Ctrl+S
:  Open files; save the view
|  ?
:  List every key

# LIMITS

A trace may have 60 million messages and packets together and 250,000
connections, and take 1 GB in memory. xplot files may have, together and
unpacked, 25 million lines, 1 GB, 200 MB of labels and 10,000 plots, with 4096
bytes in a line.

# ENVIRONMENT

*G_MESSAGES_DEBUG=netplot*
	The window prints each view, card, search and measurement that it shows.

# EXIT STATUS

0 for success, 1 for failure and 2 for wrong usage.

# EXAMPLES

Explore a start-up:

	xcap -o app.xcap -- xterm++
netplot app.xcap

Draw its round trips up to the first paint, for a paper:

	netplot app.xcap --to painted --view round-trips --size 800x400 -o trips.pdf

See both directions of tcptrace's plot on one axis:

	netplot a2b_tsg.xpl b2a_tsg.xpl

# SEE ALSO

*xcap*(1), *xcapanalyse*(1), *xcaplab*(1), *xplot.org*(1), *tcptrace*(1)
