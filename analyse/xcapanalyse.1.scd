xcapanalyse(1)

# NAME

xcapanalyse - say why an X application is slow, and how long it would take on another link

# SYNOPSIS

*xcapanalyse* [_options_] _trace_...

*xcapanalyse* *--compare* [_options_] _before_ _after_

*xcapanalyse* *--follow* [*--json*] _trace_

# DESCRIPTION

Reads a trace from *xcap*(1). The first 25 lines say how long the program took,
how long it would take on other links, whether the figures can be trusted, and
what the main causes are. The network states of each connection and the round
trips by request follow. The report has at most 80 lines, and fits the
terminal's width. A figure that the source could not observe is "n/a", or null.

A pcap or pcapng file may stand in for a trace, and *-* is standard input.
Several files, such as those of a rotation, are read as one; traces are put in
the order in which they were recorded. A rotation may be named as it was to
*xcap -o*.

A trace of several programs, such as a daemon's, gives a ranking and then the
report on the worst. A recorded command is one program with all its helpers.

Findings are costed on the trace's own link if that is slow. Otherwise they are
costed on the slowest link predicted or, with *paper*, on rtt=200ms,rate=10Mbit.

# OPTIONS

*-p*, *--predict* _link_
	Predict the duration and the milestones on _link_. May be repeated, for up
	to 256 links. *paper* stands for the 4 x 5 grid of Packard and Gettys. The
	default is rtt=20ms,rate=100Mbit and rtt=100ms,rate=10Mbit.

*--from* _when_, *--to* _when_
	Count only this range. _when_ is one of these:

	- A time from the first packet, such as *1.5* or *200ms*.
	- A milestone of the whole trace: *connected*, *mapped*, *painted* or
	  *settled*.
	- A local time of day, with its day if it comes twice in the trace: *14:05*,
	  *2:05pm*, *Mon 14:05*, *yesterday 14:05*, *4 Jan 14:05:30* or
	  *2027-01-04T13:05Z*. A date alone is the whole day. *01/02/2027* is refused
	  as ambiguous.
	- The name of a mark, from *xcap --mark*. *menu#2* is the second of that name.

*--mark* _name_
	Take the range from that mark to the next, or to the end.

*--action* _n_
	Take the range from the _n_\th click or key to its last drawing. Actions are
	numbered from 1, within any other range given.

*-c*, *--connection* _which_
	Take only these connections, parted by commas: ids, program names,
	*pid=*_pid_, *user=*_user_ or *display=*_display_. Those given by id or pid
	alone count as one program.

*--by* *user*|*program*|*display*
	Rank them by Total Network Delay, each with its worst user and program.

*-f*, *--follow*
	Show a pipe, a growing trace or a rotation until its recording ends: each
	program's last 10 seconds, its round-trip time and main cause, and the latest
	clicks and keys. A terminal is redrawn in place, and *q* leaves. Elsewhere it
	writes lines or, with *--json*, an object each second.

*-a*, *--all*
	Show every row of each table, and add the functions, the call sites, the
	time budget, the milestones of start-up and the traffic by name.

*--compare*
	Show what changed from _before_ to _after_, by request and in all. It goes
	with *--json*. A budget applies to _after_, with _before_ as its baseline.
	A range, mark or action is looked up in each. Both are costed on the link
	that the report on _after_ would use.

*--budget* _figure_=_most_
	Exit with status 3 if the figure is higher; see *BUDGETS*. May be repeated.

*--baseline* _trace_
	The trace that budgets such as *round_trips=+10%* are measured against.

*--json*
	Write the report as JSON, with every row.

*--dump*
	List all that the trace holds, a record on a line: the time, the connection, *>* for
	towards the server or *<* for from it, the kind, the name and the fields.

*--csv*
	Write a table as CSV, by default *traffic*.

*--table* _name_
	Choose the table, and imply *--csv*. A row of *traffic* is a name; of
	*messages*, a message; of *waits*, a wait; of *connections*, one direction
	of one; of *findings*, a finding; of *callers*, a function with all
	beneath it; of *actions*, a click or key on one link; of *predictions*, a
	link.

*--perfetto*
	Write the actions, frames, marks, waits and states as a timeline in the Trace
	Event format. Beyond 50,000 slices, short neighbours are merged.

*--folded*
	Write call stacks for a flame graph, weighted by their cost in microseconds
	on the link that findings are costed on. The trace must come from *xcap --stacks*.

*--help*, *--version*
	Show the options, or the version.

# LINKS

A link is written *rtt=100ms,rate=10Mbit*, in any letter case. The rate counts
IP bits in each direction, and is unlimited if left out. *MB/s* is refused as
ambiguous: write *Mbit* or *Mbyte/s*. *via=ssh* and *via=ssh-compressed* predict
for *ssh -X* and *ssh -XC*; the second is unknown for a trace of release 0.1.0.
Predictions also take account of *mtu=1420*, *ip=6*, *window=8K* and, roughly,
of *loss=1%*; they ignore *jitter*, *queue* and *seed*.

# BUDGETS

A budget covers the range, mark or action that was chosen. It is not met by a
figure that is unknown or only a lower bound, nor by a range without requests.

Counts
	*round_trips*, *event_waits*, *requests*, *replies*, *events*, *errors*,
	*bytes*, *findings*, *dropped_packets* and *undecoded_bytes*.

Times
	*duration_s*, *total_network_delay_s*, *predicted_s* (on the slowest link),
	*client_s*, *latency_s*, *transfer_s*, *server_s*, *event_wait_s*,
	*connected_s*, *mapped_s*, *painted_s* and *settled_s*.

The most of any click or key
	*action_s* as recorded, *action_predicted_s* on the slowest link,
	*action_round_trips* and *action_bytes*. For a drag, the time is its lag.

One request
	*round_trips*, *count*, *replies*, *bytes* or *wait_s* after its name, as in
	*AllocColor.round_trips=0* or *RENDER:AddGlyphs.bytes=1MB*.

With *--baseline* or *--compare*, _most_ may be what can be added to the
baseline's figure: *+10%*, *+5*, *+100ms*, or *baseline* for nothing.

In a trace of several programs, predictions, milestones, findings and actions
can be budgeted only once *--connection* has chosen one.

# JSON

Times are in seconds, and moments count from the first packet.

*duration_s*, *requests*, *replies*, *events*, *errors*, *round_trips*, *event_waits*, *total_network_delay_s*, *dropped_packets*, *undecoded_bytes*
	The totals. *at_least* lists those that are only lower bounds, because part
	of the traffic is missing.

*waits_in_series*
	The longest chain of round trips and event waits.

*before_first_connection_s*, *hang_s*, *hang_after*
	What lies outside the duration: the time from the command's start, and a wait
	that never ended, with its request.

*program*, *caveats*, *notes*, *marks_s*
	What was traced, what was dropped or inferred, how the trace was made, and
	the moments marked.

*origin_time*
	The date and time of the first packet, in ISO 8601.

*programs*, *subject*
	How many programs ran. If several did, the totals, *time_s*, *by_request*,
	*by_event*, *by_error*, *connections* and *all* cover them all, and the rest
	is about the worst, the *subject*: *program*, *pid*, *uid*, *display*,
	*begin_s*, *duration_s* and *round_trips*.

*groups*
	What *--by* ranks, or else those programs, worst first: *name*,
	*round_trips*, *total_network_delay_s*, *at_least* if those are lower bounds,
	*bytes* and *processes*; and *user*, *uid* and *program* of its worst part.

*path*
	The trace's own link: *rtt_s* from X replies, *tcp_rtt_s* from the
	handshake, *rate_bps*, *segment_bytes*, whether it is a *tunnel*, whether it
	was captured *at_server*, and its *rtt_changes*: *time_s*, *from_s*, *to_s*.

*time_s*, *start_up_time_s*
	The time budget, in all and up to *settled*:
	*client*, *latency*, *transfer*, *server*, *event_wait*.

*milestones_s*, *milestone_round_trips*, *milestone_bytes*
	For each milestone, its moment, and the round trips and bytes up to it.

*findings*
	Costliest first: *kind*, *request*, *cost_s* on *cost_link*, *advice*,
	*waits*, *call_site*, and *begin_s* and *end_s* of its longest run. *sites*
	gives each *call_site* and its *share* of the cost.

*remedies*
	Changes that need no source, the most promising first: *name*, *command*,
	the *cause* that it removes, what the user *loses*, and *predicted_s*, the
	duration with it on *cost_link*, or null if only trying it can tell.

*link_adds_s*, *unexplained_s*
	The time that *cost_link* adds, and the part of it that no finding holds.

*causes*
	What the report leads with, costliest first: *name*, *detail*, *advice*,
	*round_trips*, *cost_s*.

*callers*
	Each function with all beneath it, costliest first: *function*, *module*,
	*round_trips*, *cost_s*.

*actions*
	Each click or key, in order of time: *begin_s*, *input*, *mark*,
	*first_paint_s* and *done_s* from the press, *round_trips*, *bytes*, *cause*,
	and *predictions* of those times for each *link*. A drag adds *lag_s* and
	*frames_per_s*. *immediate_below_rtt_s* and *painful_above_rtt_s* are the
	round-trip times at which it would take 100 ms and 1 s.

*predictions*
	In the order asked: *link*, *duration_s*, *latency_s*, *transfer_s*,
	*milestones_s*.

*transports*
	The link of the longest round-trip time, raw, through ssh and with *ssh -C*:
	*link*, *duration_s*, *settled_s*.

*by_request*, *by_event*, *by_error*
	By name: *count* and *bytes*. Requests add *replies*, *reply_bytes*,
	*round_trips*, *wait_s* and, if answered, *latency*.

*input_to_drawing*, *frame_interval*
	Like *latency*: *count*, *p50_s*, *p90_s*, *p99_s*, *max_s*, *mean_s* and
	*jitter_s*, the standard deviation.

*connections*, *all*
	In order of first packet, and all together: *id*, *program*, *pid*, *uid*,
	*display*, *begin_s*, *end_s*, *round_trips*, *block_reply_s*,
	*total_network_delay_s*; and under *request* and *reply*: *idle_s*,
	*block_send_s*, *congested_s*, *window_closed_s*, *packets*, *bytes*,
	*retransmissions*.

*call_sites*
	Costliest first: *cost_s*, *round_trips*, *wait_s* (in the trace), *request*,
	and the *stack*, innermost first, of *function*, *file*, *line*, *module* and *offset*.

An object of *--follow* has the *time*; *round_trips*, *bytes*,
*total_network_delay_s* and *at_least* so far; *caveats*; the latest *actions*,
with *time*, *program*, *input*, *done_s*, *round_trips* and *cause*; and in
*groups* each process, with *name*, *pid*, *uid*, *display*, *ended*, *rtt_s*,
*cause*, its totals, and the same for its *recent* 10 seconds.

# LIMITS

Memory does not grow with the length of a trace. It grows by 7 to 14 kB for each
connection that is open at once; a trace with more than 100,000 is refused. Of
closed ones, at least the 32,768 that waited longest keep their rows. Up to 65,536 names of atoms, colours and fonts are
remembered, 131,072 unanswered queries on a connection, 4,096 marks and 256
notes; counts stay exact beyond these. Percentiles are good to 2%.

*--connection*, *--action*, a mark, a milestone and a trace of several programs
each cost one more pass. Files outside the range are not read. A capture,
and a pipe that must be read twice, go through a temporary file.

# ENVIRONMENT

*NO_COLOR*
	If set, the report has no colour even on a terminal.

# EXIT STATUS

0 for success, 1 for failure, 2 for wrong usage, 3 for a budget not met.

# EXAMPLES

How long would start-up take over a long link?

	xcapanalyse --to settled --predict rtt=80ms,rate=20Mbit app.xcap

Fail a CI job when round trips creep in:

	xcapanalyse --budget round_trips=150 app.xcap

Keep one menu within 10% of last week's:

	xcapanalyse --mark menu --baseline old.xcap --budget action_predicted_s=+10% new.xcap

Watch a running program:

	xcap -q -p 1234 -o - | xcapanalyse --follow -

Who waited most, in the daemon's files?

	xcapanalyse --by user --from 14:00 --to 14:10 /var/lib/xcap/lo/trace.xcap

# SEE ALSO

*xcap*(1), *netplot*(1), *xcaplab*(1). Among xcap's documents, analysis.md
defines the figures and findings.md the kinds of finding.
