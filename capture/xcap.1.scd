xcap(1)

# NAME

xcap - record the X protocol as a trace

# SYNOPSIS

*xcap* [*--stacks*] [*--local*] [*-o* _trace_] *--* _command_...

*xcap* *-p* _pid_ [*--stacks*] [*-o* _trace_]

*xcap* *-i* _interface_ [*-o* _trace_] [*--* _command_...]

*xcap* *-r* _capture_... [*-o* _trace_]

*xcap* *--print* _file_ [*--print-format* *json*] _any of those sources_

*xcap* *--mark* _name_

# DESCRIPTION

xcap writes a trace for *xcapanalyse*(1) and *netplot*(1): the time, size and
name of each X message, and the packets that carried it. A trace holds resource
ids, geometry and the names of extensions, atoms, colours, fonts and programs.
It holds no addresses, cookies, key codes, text, property values or pixels, and
only those names of atoms and fonts that are public. It does show the rhythm of
typing, so keep it private, and send others the report of *xcapanalyse*(1).

## Recording a command

With a command alone, xcap relays between the command and the display in
*DISPLAY*. This needs no privileges, and works with Xorg, Xwayland, Xvfb and
inside *ssh -X*. The command gets a private display that admits only the same
user, and toolkits that would choose Wayland are steered to X. MIT-SHM, DRI2 and
DRI3 fail as they do across a network, unless *--local* is given.

xcap stays for as long as a program that the command started is connected;
Ctrl-C ends that, and closing the terminal does not. A failure to record does not
disturb the command.

xcap preloads a library, with *-i* too, that notes which thread wrote, waited and
slept on each of libxcb's connections. For any other client, the relay holds back
some answers for a few milliseconds to see whether it was waiting, and leaves
that time out of the trace. Holds take at most 2 s and a twentieth of the time.

## Attaching

With *-p*, xcap records a running program, its threads and its children, on a
Unix socket or over TCP, until a signal comes or the program ends. It uses
*ptrace*(2), and only observes: however xcap ends, the program carries on. It
asks the program's display for extensions, atoms and windows, and leaves its own
delay out of the trace. It takes 64-bit programs on x86-64 and aarch64.

The program's user needs no privileges, unless _kernel.yama.ptrace_scope_ is above
0. Root attaches, opens the trace, and then becomes the program's user, unless
that setting is 2.

## Sniffing

With *-i*, xcap captures X over TCP, on any port, until a signal comes or the
command ends. Only this way shows acknowledgements, windows and retransmissions.
It cannot see a display such as _:0_, which is a Unix socket. It sends nothing,
unless *--ask-display* is given.

Sniffing takes root or CAP_NET_RAW. xcap raises its priority if it may, opens the
capture and the trace, and drops its capabilities. Under *sudo*(8) it becomes the
invoking user, who owns the trace and runs the command. It keeps
CAP_DAC_OVERRIDE only if it could not otherwise rotate its files, or reach root's
programs. The command inherits neither capabilities nor priority from xcap, though
root's command is still root's.

Without a command, xcap notes the process and program of each client on its own
machine, and their user ids once it has seen another user's. A child process does
that search, and keeps CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH if xcap had them.

## Converting

With *-r*, xcap reads pcap and pcapng files, plain or compressed with gzip or
zstd, whatever their names. Several files may be the pieces of a rotation, or
captures made side by side, in any order. A file that is cut short
or damaged gives the packets before that point, with a warning.

The link may be Ethernet with any VLAN tags, Linux cooked (SLL, SLL2), BSD or
macOS loopback, or raw IP.

## Printing

With *--print*, xcap writes a line for each message, with every field under its
name in xcb-proto. Enumerations, masks and atoms are named, and windows are marked
as root, top-level or child. This shows keys, text and pixels, so keep it private.
A trace is then written only with *-o*, and holds no more than ever.

# OPTIONS

*-o*, *--output* _trace_
	Write here, with mode 0600. The default is _trace.xcap_, and *-* is
	standard output, in which case the command's output goes to standard
	error. An existing file is kept as _trace_.old, unless it is a trace with
	no X messages. A symbolic link stays, and its target is written. While
	another recording is writing _x.xcap_, this one goes to _x.2.xcap_.

*-p*, *--pid* _pid_
	Attach to this process.

*-i*, *--interface* _interface_
	Sniff this interface, or *any*. For a program inside *ssh -X*, it is *lo*
	on the machine where the program runs.

*-r*, *--read* _capture_
	Convert this file; *-* is standard input. Further files may follow, with
	or without *-r*.

*--stacks*
	Note the call stack of each wait. For a command this needs the library, so
	it misses static, setuid and 32-bit programs, and says so. It works with *-i*
	too, and with *-p* for static programs as well.
	With a command, each write has a stack too, and Python's functions are shown.

*--no-preload*
	Load no library into the command.

*--no-holds*
	Never hold back an answer. The waits of a client without the library must
	then be inferred from its timing.

*--local*
	Relay everything, shared memory and file descriptors included, to profile
	local behaviour.

*--keep-names*
	Keep all names of atoms, extensions, fonts and colours, for private use.
	They may hold user names, host names and paths. Otherwise a name is kept
	only if it is well known, or a constant in the command's own files.

*--ask-display* _display_
	Ask this display for its extension codes, so that the messages of clients
	already running get their names. The codes are used for the display's TCP
	port, 6000 plus its number. May be repeated.

*-f*, *--filter* _expression_
	Sniff only what this *pcap-filter*(7) admits, such as *'tcp port 6010'*.
	This saves time on a busy interface.

*--promiscuous*
	Also sniff traffic between other machines, as on a switch's mirror port.

*-B*, *--buffer* _size_
	The size of the kernel's capture ring, from 1M to 1G. The default is 128M.

*--rotate-size* _size_, *--rotate-time* _time_
	Start a new file once this size (*100M*) or age (*1h*) is passed. For *-o
	x.xcap* the files are _x-000001.xcap_ and so on, going on from the highest
	number already there. Each can be read alone.

*--keep* _n_
	Delete all but the newest _n_ files of a rotation, those of earlier runs
	included. The newest that holds X traffic is never deleted.

*--note* _key_=_value_
	Keep a note in the trace, which reports show. May be repeated.

*--mark* _name_
	Name this moment in the recording that the caller runs under, or else in
	the user's only one, and exit. A name has up to 200 bytes, and a recording
	up to 100,000 names. No other user can mark a recording, not even root.

*--print* _file_
	Print every field here, with mode 0600. *-* is standard output, in which
	case the command's output goes to standard error. An existing file is kept
	as _file_.old.

*--print-format* *text*|*json*
	A line of JSON has *time_s*, *connection*, *kind*, *name*, *sequence* and
	*fields*, whose values are plain; their names are in *symbols*.

*--print-full*
	Print the cookie, and whole lists instead of 64 items or 256 bytes.

*--print-only* _names_, *--print-except* _names_
	Print only, or leave out, these messages or extensions, such as
	*GetProperty,RENDER,'Create\*'*. A reply or an error also goes by the name
	of its request. May be repeated.

*--print-connection* _numbers_
	Print only these connections, which are numbered from 1. May be repeated.

*-q*, *--quiet*
	Print only warnings and errors.

*--help*, *--version*
	Print the options or the version.

# SIGNALS

*SIGINT*, *SIGTERM*, *SIGHUP*
	Finish the trace and exit. With a command, they go to the command instead.

*SIGTSTP*
	Stop, as by Ctrl-Z. With a command, the stop is marked in the trace.

*SIGUSR1*
	Set a mark in the trace.

*SIGUSR2*
	Pause recording and printing, or resume them.

A live trace is flushed five times a second, and stays readable after SIGKILL or
on a full disk.

# LIMITS

These bound the sniffer's memory under any traffic. Beyond a number, the
connection that has been idle longest is forgotten. Reports count the X
connections given up; one that speaks again is picked up mid-stream.

[[ *Connections*
:] *Number*
:] *Idle time*
|  Open
:  16,384
:  7 days
|  Without data yet
:  16,384
:  5 minutes
|  Of other protocols
:  16,384
:  1 hour
|  Ended
:  8,192
:  2 minutes

Bytes that arrive ahead of a gap are held up to 32 MiB or 24,576 segments in one
direction, and 64 MiB in all. Bytes that were acknowledged but not seen are
awaited for 256 segments or half a second. Beyond these, the gap is a hole.

Live output to a pipe or terminal waits in memory for its reader, up to 64 MiB.
Beyond that it is cut short, and the program goes on.

*--print* keeps 16 MiB of one message and 64 MiB of all that are still arriving,
or with *--print-full* 256 MiB and 1 GiB. It reports the rest as missing.

64 fragmented datagrams are reassembled at a time, each for 5 seconds. A packet
or block in a file may take 16 MiB.

# ENVIRONMENT

*DISPLAY*, *XAUTHORITY*
	The display to relay to, and the file that holds its cookie.

*XCAP_RECORDING*
	The recording for *--mark*. xcap sets it for its command.

*DEBUGINFOD_URLS*
	Where *--stacks* may fetch debug information.

*XCAP_DEBUG_PATH*
	Folders, between colons, in which xcap and *xcapanalyse*(1) look for debug
	information by its build id. The default is the current folder.

*SUDO_UID*, *SUDO_GID*
	The user that root becomes.

# EXIT STATUS

0 for success, 1 for failure and 2 for wrong usage. With a command, the command's
status; if that is 0 but the trace could not be written, 1. A capture without X
traffic gives an empty trace, a warning and 0.

# EXAMPLES

Record a program, and find the code that waits:

	xcap --stacks -o app.xcap -- gedit++
xcapanalyse app.xcap

Attach to one that is running, until Ctrl-C:

	xcap -p "$(pgrep -o gedit)" --stacks -o app.xcap

Sniff the programs of an *ssh -X* login, including those already running:

	sudo xcap -i lo --ask-display "$DISPLAY" -o login.xcap

Convert a rotation made by *tcpdump*(8):

	xcap -r ring.pcap\* -o ring.xcap

# SEE ALSO

*xcapanalyse*(1), *netplot*(1), *xcaplab*(1), *pcap-filter*(7)
