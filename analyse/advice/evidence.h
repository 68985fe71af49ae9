/* Sorts every wait, stall and large message into delays that are alike, and adds up what each costs
 * on each link. What they mean is decided later, when the call stacks are known. */
#pragma once

#include "analyse/advice/sequences.h"
#include "analyse/base/cover.h"
#include "analyse/network/flow.h"

/* What is known of a delay besides its request and its call stack. */
typedef enum {
	/* Each has one of these. */
	DELAY_REPLY = 1 << 0, /* a round trip */
	DELAY_EVENT = 1 << 1, /* a wait for an event */
	DELAY_BYTES = 1 << 2,
	DELAY_SERVER = 1 << 3, /* the server's own time over an answer */
	DELAY_GRAB = 1 << 4,
	DELAY_NAGLE = 1 << 5,
	DELAY_WINDOW = 1 << 6,

	DELAY_OPENING = 1 << 7,   /* part of opening or closing the display */
	DELAY_REOPENED = 1 << 8,  /* its program has had a connection before */
	DELAY_FIRST = 1 << 9,     /* its connection's first wait for that kind of request */
	DELAY_ALONE = 1 << 10,    /* not for a batch */
	DELAY_REPEATED = 1 << 11, /* the same question, with the same answer */
	DELAY_OWN = 1 << 12,      /* about the client's own window or pixmap */
	DELAY_TRUE_COLOUR = 1 << 13,
	DELAY_FAILED = 1 << 14,
	DELAY_LARGE = 1 << 15,        /* its reply is a large transfer */
	DELAY_SLOW = 1 << 16,         /* the server, or another client, took long */
	DELAY_UNANSWERED = 1 << 17,   /* by another client */
	DELAY_NOTHING_SENT = 1 << 18, /* since the wait before it */
	DELAY_MANY_SYNCS = 1 << 19,   /* a third of the connection's requests are GetInputFocus */
	DELAY_INPUT_METHOD = 1 << 20,
	DELAY_SELECTION = 1 << 21, /* for a further piece of one */
	DELAY_HIDDEN = 1 << 22,    /* the connection was refused RENDER and XKEYBOARD */
	DELAY_AFTER_KEY = 1 << 23,
	DELAY_OPENGL = 1 << 24,
	DELAY_TUNNEL = 1 << 25,
	DELAY_XLIB = 1 << 26, /* the caller uses Xlib, and not XCB or a binding of its own */
	DELAY_STACK = 1 << 27,
} DelayTraits;

#define DELAY_WAIT (DELAY_REPLY | DELAY_EVENT)

typedef struct {
	const MessageType *type;  /* NULL if no request is to blame */
	const Question *question; /* NULL if it has a stack, or is no round trip */
	uint32_t stack_id;
	uint32_t traits;
} DelayKey;

typedef struct {
	int64_t begin_ns, end_ns;
	uint64_t count;
} DelayRun;

/* The delays that have one key. */
typedef struct {
	DelayKey key;
	uint64_t count;
	uint64_t bytes;  /* of the replies to waits; otherwise of requests, or held up */
	double waited_s; /* in the trace */
	double other_s;  /* the time of the server or another client, which no link changes */
	Tally labels;    /* of texts */
	Tally subjects;  /* of resources, connections, key presses or window sizes */
	uint64_t first_wait, last_wait; /* counted among all waits */
	DelayRun run, longest_run;
	double costs_s[]; /* on each of the simulator's links, and on the trace's own */
} Delays;

/* The data of one direction that the link, or a window, held up. */
typedef struct {
	uint64_t bytes;
	int64_t time_ns, begin_ns, end_ns;
} HeldData;

/* What this stage keeps of one connection. All zero is a new one. */
typedef struct {
	uint32_t traits; /* that all its delays have */
	bool opened, closing, has_opengl, in_input_method;
	unsigned extensions_asked, extensions_used;
	unsigned selection_waits; /* since one was handed over, plus 1; or 0 */
	unsigned selection_events;
	uint32_t opengl_drawable;
	uint32_t measured; /* the drawable of its last GetGeometry */
	uint64_t roles_asked, syncs, last_x_seq;
	QuestionOrder order;
	HeldData held[TRACE_DIRECTIONS];
} ConnectionEvidence;

typedef struct {
	size_t n_costs;
	GPtrArray *delays; /* Delays, in order of appearance */
	GHashTable *by_key, *programs;
	Delays *latest;
	Questions questions;
	uint64_t waits, keys;
	int64_t key_ns;
	bool qt; /* it opens the display with Xlib, and then uses XCB */
	Cover stalled_by_grabs;
} Evidence;

void evidence_init(Evidence *evidence, size_t n_costs);
void evidence_clear(Evidence *evidence);

void evidence_note(Evidence *evidence, ConnectionEvidence *own, const MessageType *type,
                   const TraceMessage *message);

/* Takes every message, for what it says of the delays that follow. */
static inline void
evidence_message(Evidence *evidence, ConnectionEvidence *own, const MessageType *type,
                 const TraceMessage *message)
{
	if (message->kind == TRACE_REQUEST
	            ? type->role == X11_ROLE_NONE || type->role > X11_ROLE_SYNC
	            : type->role == X11_ROLE_PRESS)
		evidence_note(evidence, own, type, message);
}

/* Takes every wait; `costs_s` is NULL outside the range, within which it lasts `length_ns`. */
void evidence_wait(Evidence *evidence, ConnectionEvidence *own, const GraphWait *wait,
                   const double *costs_s, int64_t length_ns);
void evidence_event(ConnectionEvidence *own, const MessageType *event);

/* The caller passes only what lies within the range: a step that was held up, and a request of
 * EVIDENCE_BULK bytes or more. */
void evidence_step(Evidence *evidence, ConnectionEvidence *own, const Step *step);
void evidence_bulk(Evidence *evidence, ConnectionEvidence *own, const MessageType *type,
                   const TraceMessage *request, uint32_t stack_id);

/* Set `closing` before the connection's last wait. */
void evidence_close(Evidence *evidence, const ConnectionEvidence *own, const TcpFlow *flow);

enum {
	EVIDENCE_BULK = 256,
};
