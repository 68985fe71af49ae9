/* The log of one desk: the user's input, and the turns in which the server's clients worked.
 *
 * A turn is a burst, or a part of one: it also ends when input comes, and when the clients have
 * painted and then wait. The log begins with a press. What the clients paint by themselves is
 * learnt all the while, so that the log can be judged with hindsight. */
#pragma once

#include "analyse/drawing/burst.h"
#include "analyse/report.h"
#include "analyse/simulator/simulator.h"
#include "analyse/simulator/ssh.h"

enum {
	DESK_ROUTINES = 16,
};

/* When something happened at the desk. */
typedef struct {
	int64_t time_ns;   /* 0 for never */
	int64_t traced_ns; /* when the client wrote it, or got it */
	uint64_t depth;    /* as in GraphNode */
	unsigned links;    /* the index in Desk.moments of the same on the first link */
} DeskMoment;

typedef struct {
	double time_s;
	double transfer_s; /* spent on bytes so far */
	double free_s;     /* from when the client could go on */
} LinkMoment;

/* What a paint is known by. Images or equal paints in a row count as one: a slow link joins frames.
 */
typedef struct {
	Burst burst;
	uint64_t round_trips; /* all that led up to it, even in earlier turns */
} PaintShape;

typedef enum {
	ENTRY_TURN,
	ENTRY_PRESS,   /* or the first new size of a resize */
	ENTRY_MOTION,  /* with a button held */
	ENTRY_SIZE,    /* of a top-level, which its client did not ask for */
	ENTRY_RELEASE, /* of a button */
} DeskEntryKind;

typedef struct {
	DeskEntryKind kind;
	DeskMoment first, last; /* a turn's drawing; input has only the first */

	ActionInput input;
	uint32_t connection_id;
	bool busy;     /* the press found the clients at work */
	bool modifier; /* it is Shift, Control or the like */

	PaintShape shape;
	uint64_t round_trips, pixels;
	uint64_t bytes;                  /* both ways */
	unsigned waits_begin, waits_end; /* in Desk.waits */
	int64_t begin_ns, end_ns;
	int64_t pause_ns; /* the clients' own time before it, since the last turn or input */
	bool by_timer;    /* a sleep ran out */
	bool by_event;    /* an event that is no part of an action ended a rest */
	/* Of a paint. */
	bool paced;        /* the clients have slept since the last */
	bool next_frame;   /* it is like the last, and comes just after it with no input between */
	bool in_run;       /* likewise, but input has come into a run of such frames */
	int64_t queued_ns; /* how much of the drawing's time is a guess at a tunnel's queue */
} DeskEntry;

typedef struct {
	const TraceName *request;
	uint32_t stack_id;
} DeskWait;

typedef enum {
	ROUTINE_NONE,
	ROUTINE_BLINK,     /* it has come several times after a rest: a cursor, or a clock */
	ROUTINE_ANIMATION, /* it has been repeated for longer than a transition lasts */
} RoutineKind;

typedef struct {
	Link link;
	TcpLink tcp;
	TcpSender sender;
	LinkQueue queue;
	bool compresses;
	uint32_t connection_id; /* whose data is in the queue; 0 for several */
} DeskTunnel;

typedef struct {
	const Simulator *simulator;
	const Link *links;
	size_t n_links;
	GArray *log, *moments, *waits; /* DeskEntry, LinkMoment, DeskWait */

	/* The rest is private. */
	DeskEntry turn;        /* under way */
	uint64_t equal_paints; /* its writes that draw, if each draws as much; or 0 */
	struct DeskRoutine {
		PaintShape shape;
		RoutineKind kind;
		int64_t seen_ns;
		unsigned times; /* since the last input */
	} routines[DESK_ROUTINES];
	PaintShape painted; /* the last paint */
	int64_t unpainted_ns,
		frames_ns; /* own time since then; and in the run of frames up to it */
	uint64_t unpainted_round_trips;
	int64_t calm_ns;  /* own time since input, or work that is no routine */
	int64_t asked_ns; /* when a client last asked the window manager for something */
	int64_t acted_ns, input_ns, event_ns, modifiers_ns;
	bool unanswered; /* input has come since the last paint */
	bool asking, held;
	unsigned press; /* the index in the log of the latest, plus 1 */
	const MessageType *press_type;
	DeskTunnel tunnel;
} Desk;

/* `links` are the simulator's, and `notes` the trace's so far, or NULL. */
Desk *desk_new(const Simulator *simulator, const Link *links, size_t n_links, const GArray *notes);
void desk_free(Desk *desk);

/* Each comes after the simulator has taken the same. */
void desk_write(Desk *desk, const GraphWrite *write);
void desk_delivery(Desk *desk, const GraphDelivery *delivery);
void desk_wait(Desk *desk, const GraphWait *wait);

/* Whether the log should be judged and emptied before this delivery, to bound memory. */
bool desk_is_full(const Desk *desk, const GraphDelivery *delivery);
void desk_empty(Desk *desk);

/* The turn that is under way, as far as it has got. Its `begin_ns` is 0 if there is none. */
DeskEntry desk_present_turn(const Desk *desk);
RoutineKind desk_routine(const Desk *desk, const PaintShape *shape);

static inline const LinkMoment *
desk_on_link(const Desk *desk, const DeskMoment *moment, size_t link)
{
	return &g_array_index(desk->moments, LinkMoment, moment->links + link);
}
