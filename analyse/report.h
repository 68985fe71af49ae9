/* Everything that an analysis found. Times are in seconds, and moments count from `origin_ns`.
 * A Measure says how well it is known; any other figure that could not be observed is NAN. */
#pragma once

#include "analyse/measure.h"
#include "analyse/span.h"
#include "common/link.h"

typedef enum {
	MILESTONE_CONNECTED,
	MILESTONE_MAPPED,
	MILESTONE_PAINTED,
	MILESTONE_SETTLED,
	MILESTONES,
} Milestone;

extern const char *const milestone_names[MILESTONES];

/* The parts of the time budget. Where they overlap, the earlier in this list gets the time. */
typedef enum {
	PART_TRANSFER,
	PART_LATENCY,
	PART_SERVER,
	PART_EVENT_WAIT,
	PART_CLIENT,
	PARTS,
} Part;

extern const char *const part_names[PARTS];

typedef struct {
	uint64_t count;
	double p50_s, p90_s, p99_s, max_s, mean_s;
	double jitter_s; /* the standard deviation */
} ReportSpread;

typedef struct {
	double idle_s, block_send_s, congested_s, window_closed_s;
	uint64_t packets, bytes, retransmissions;
} ReportDirection;

typedef struct {
	uint32_t id; /* TraceConnection.recorded_id; 0 for all together */
	uint32_t server_id, pid;
	uint32_t uid, display; /* or TRACE_UNKNOWN */
	const char *program;   /* or NULL */
	bool relayed, watched;
	double begin_s, end_s;
	Measure round_trips, block_reply_s, total_network_delay_s;
	ReportDirection directions[TRACE_DIRECTIONS];
} ReportConnection;

/* The traffic under one name. Only requests have more than `count` and `bytes`. */
typedef struct {
	const TraceName *name;
	uint64_t count, bytes, replies, reply_bytes;
	Measure round_trips, wait_s;
	ReportSpread latency; /* from the request to its answer, waited for or not */
	uint64_t of_sharing;  /* errors for shared memory or direct rendering, which a relay refuses
	                       */
	double cost_s;        /* of its waits and bytes, on the report's cost link */
} ReportTraffic;

typedef struct {
	uint32_t stack_id;
	uint64_t round_trips;
	double wait_s;            /* for replies, in the trace */
	double cost_s;            /* of its waits and bytes, on Report.cost_link */
	const TraceName *request; /* the first that it waited for */
} ReportSite;

/* A function, with all beneath it. */
typedef struct {
	const char *function, *module; /* the module may be NULL */
	uint64_t round_trips;
	double cost_s;
} ReportCaller;

/* A call site's part of a finding's cost. */
typedef struct {
	uint32_t stack_id;
	double share;
} ReportShare;

/* A function, a sequence of requests or a finding. No cost is in two. */
typedef struct {
	char *name;
	char *detail; /* what it asks, or where; may be NULL */
	char *advice;
	double cost_s;
	uint64_t round_trips;
	double begin_s, end_s;
	uint32_t stack_id; /* its costliest; 0 if unknown */
	unsigned finding;  /* if it is one finding: its index plus 1; or 0 */
} ReportCause;

typedef struct {
	const char *kind;
	const char *request;
	const char *advice;
	double cost_s; /* what a fix would save, on Report.cost_link */
	uint64_t waits;
	double begin_s, end_s; /* where in the trace most of it lies */
	uint32_t stack_id;     /* its main call site; 0 if unknown */
	GArray *sites;         /* ReportShare, the largest first */
} ReportFinding;

typedef struct {
	Link link;
	Measure duration_s;
	double latency_s, transfer_s; /* the parts of it spent on round trips, and on bytes */
	double milestones_s[MILESTONES];
	double start_up_latency_s, start_up_transfer_s;
} ReportPrediction;

/* A change that needs no source: a transport, a variable or an option. */
typedef struct {
	const char *name;
	char *command;      /* a line of shell, with HOST for the host and without arguments */
	const char *cause;  /* what it removes, in a user's words */
	const char *loses;  /* what the user gives up; NULL for nothing */
	double cost_s;      /* what it saves; without `predicted_s`, only a guess for the order */
	double predicted_s; /* the duration with it; NAN if only trying it can tell */
} ReportRemedy;

/* The round-trip time rose or fell during the trace. */
typedef struct {
	double time_s, from_s, to_s;
} ReportRttChange;

/* The longest wait that was still unanswered when its connection ended. */
typedef struct {
	double begin_s, length_s; /* the length is 0 if there was none */
	const TraceName *request; /* NULL for the setup */
	bool for_peer;            /* it was for another client */
} ReportHang;

typedef struct {
	double time_s;
	char *name; /* or NULL */
} ReportMark;

/* The link that the trace was made on, as its busiest server's connections show it. */
typedef struct {
	double rtt_s;     /* from X replies */
	double tcp_rtt_s; /* from the handshake */
	double rate_bps;
	unsigned segment_bytes; /* the payload of a full TCP segment; 0 if none was seen */
	bool tunnel;            /* the replies come from much further than the ACKs */
	bool at_server;         /* the capture was made at the server's end */
} ReportPath;

typedef enum {
	ACTION_KEY,
	ACTION_BUTTON,
	ACTION_SCROLL,
	ACTION_DRAG,
	ACTION_RESIZE, /* a drag that the window manager follows */
	ACTION_INPUTS,
} ActionInput;

extern const char *const action_input_names[ACTION_INPUTS];

/* From the press at the desk to the drawing at the desk; NAN if it drew nothing. */
typedef struct {
	double begin_s; /* when the client gets the press, on that link */
	double first_paint_s, done_s;
	double transfer_s; /* the part of that spent on bytes; NAN as recorded */
	double lag_s;      /* of a drag: the median time from a motion to the next frame */
	double frames_per_s;
} ReportActionTimes;

/* A press, scroll or drag, with all that the clients did because of it. */
typedef struct {
	double begin_s;
	int64_t press_ns, end_ns; /* in the trace: the event, and the last write of its drawing */
	ActionInput input;
	const char *mark; /* the name of the last mark before it, or NULL */
	uint32_t connection_id;
	uint64_t round_trips, bytes;
	uint64_t in_series;       /* how many round-trip times its `done_s` holds */
	double guessed_s;         /* the part of the recorded `done_s` that is an estimate */
	uint64_t frames;          /* of a drag */
	const TraceName *request; /* that it waited for most often, or NULL */
	uint64_t request_round_trips;
	uint32_t stack_id; /* of one of those waits */
	ReportActionTimes recorded;
	ReportActionTimes *predictions; /* in the order of Report.predictions */
} ReportAction;

typedef struct {
	char *key, *value;
} ReportNote;

/* Whose a connection is; what is unknown is as in TraceConnection. */
typedef struct {
	const char *program;
	uint32_t pid, uid, display;
} ReportClient;

typedef enum {
	BY_NOTHING, /* each program that ran is a group of its own */
	BY_USER,
	BY_PROGRAM,
	BY_DISPLAY,
} ClientGrouping;

/* The sum of some processes. Beside what they share, `client` has the worst user and program. */
typedef struct {
	ReportClient client;
	uint64_t processes, bytes;
	Measure round_trips, total_network_delay_s;
} ReportGroup;

typedef struct Glossary Glossary;

typedef struct Report {
	const char *program; /* or NULL */
	int64_t origin_ns;   /* the first packet of the first connection, whatever the range */
	double duration_s;
	/* How well the counts of messages and bytes are known, and all that rests on the waits. */
	Certainty traffic, waits;
	Measure requests, replies, events, errors, round_trips, event_waits;
	Measure waits_in_series; /* the longest chain of round trips and event waits */
	double before_s;         /* from the command's start to the first connection */
	ReportHang hang;
	bool unanswered; /* the display never answered an attempt to connect */
	double dropped_packets;
	uint64_t undecoded_bytes;
	double time_s[PARTS];
	double start_up_time_s[PARTS]; /* until a client that painted settled; NAN with a range */
	ReportPath path;
	double begin_s; /* where the range, or the first connection chosen, begins */
	double milestones_s[MILESTONES];
	uint64_t milestone_round_trips[MILESTONES], milestone_bytes[MILESTONES]; /* up to each */
	ReportSpread input_to_drawing, frame_interval;
	ReportConnection all;
	GArray *connections;                      /* ReportConnection, in order of first packet */
	GArray *by_request, *by_event, *by_error; /* ReportTraffic, the most waited for first */
	Link cost_link;
	bool cost_link_is_own;
	double added_s;       /* the time that the cost link adds to waits and bytes */
	double unexplained_s; /* the part of that which no finding holds */
	GPtrArray *verdict;   /* sentences; the first is the headline */
	char *trust;          /* a sentence on whether to believe it, which leads in the caveats */
	GArray *causes;       /* ReportCause, costliest first */
	GArray *callers;      /* ReportCaller, costliest first */
	GArray *findings;     /* ReportFinding, costliest first */
	GArray *remedies;     /* ReportRemedy, the most promising first */
	Part bottleneck;      /* with any remedy: PART_LATENCY or PART_TRANSFER, on `cost_link` */
	GArray *predictions;  /* ReportPrediction, as asked; else for two reference links */
	ReportPrediction transports[LINK_VIAS]; /* one of those links, by LinkVia */
	GArray *actions;                        /* ReportAction, in order of time */
	GArray *rtt_changes;                    /* ReportRttChange */
	GArray *call_sites;                     /* ReportSite, costliest first */
	GArray *marks;                          /* ReportMark */
	GArray *notes;                          /* ReportNote: how the trace was made */
	Glossary *glossary;
	GPtrArray *caveats; /* sentences: what was dropped, cut or inferred */
	TraceNames *names;  /* keeps every TraceName that the analysis gave out */

	ClientGrouping grouping;
	GArray *groups; /* ReportGroup, the worst first */
	/* If the trace has several programs: how many, the one that all above is about, and perhaps
	 * the counts and states of them all. */
	uint64_t programs;
	ReportClient subject;
	struct Report *everyone;
} Report;

static inline const Report *
report_totals(const Report *report)
{
	return report->everyone ?: report;
}

enum {
	/* With more links than this, the verdict names only the one that findings are costed on. */
	VERDICT_LINKS = 2,
};

Report *report_new(void);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* An empty array that owns its ReportActions. */
GArray *report_actions_new(void);

void report_add_caveat(Report *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The prediction for the link that findings are costed on; NULL if that is the trace's own. */
const ReportPrediction *report_costed(const Report *report);
/* The value of the last note with this key, or NULL. */
const char *report_note(const Report *report, const char *key);
const char *report_notes_find(const GArray *notes, const char *key);
/* NULL if unknown. */
const TraceStack *report_stack(const Report *report, uint32_t stack_id);
/* A call site in a few words, or NULL if unknown. The caller frees it. */
char *report_call_site(const Report *report, uint32_t stack_id);
/* "a 100 ms ping and 10 Mbit/s". The caller frees it. */
char *report_link_words(const Link *link);
/* Who has to act on a request that the server only passes on: "the window manager". */
const char *report_peer_of(const TraceName *request);
/* The name of an atom, or NULL if the trace does not show it. */
const char *report_atom(const Report *report, uint32_t server_id, uint32_t atom);
