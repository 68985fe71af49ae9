/* Finds the waits of one connection: its round trips, and its waits for events.
 *
 * An answer starts a wait when its request was in the client's last packet and no earlier answer to
 * that packet did. Further answers lengthen the wait, and the client's next packet settles it.
 * Where the client was watched, its notes decide instead. */
#pragma once

#include "analyse/base/catalogue.h"
#include "analyse/network/path.h"

/* A request that may be answered. */
typedef struct {
	uint64_t x_seq;
	uint64_t packet; /* how many packets the client had sent by its end */
	int64_t sent_ns;
	Entry *entry;
	const Entry *before; /* the request before it, or NULL */
	const char *label;   /* the name or atom that it asks about, or NULL */
	uint32_t subject;
	uint32_t stack_id;
	uint32_t length;
	bool noted, answered;
} Query;

/* A wait, with the evidence that findings need. */
typedef struct {
	Wait wait;
	Query query;          /* the first of its batch; for an event wait, only `entry` */
	Crossing crossing;    /* of its first answer */
	int64_t delivered_ns; /* the link's share of the time after that */
	unsigned answers;
	bool repeat; /* every answer was one that the client had had before */
	bool failed; /* an error came with it */
	uint64_t bytes;
} Exchange;

/* All zero is a connection on which nothing has happened. */
typedef struct {
	Query *queries; /* a ring */
	unsigned first, count, capacity;

	uint64_t packets;
	int64_t sent_ns;
	uint64_t last_x_seq, x_seq_before_packet;
	Entry *last_request;
	uint64_t cause_x_seq; /* of the last request that was not part of drawing */
	Entry *cause;
	uint64_t counted_packets; /* requests sent in these can start no round trip */
	bool failed;

	int64_t waited_until_ns; /* the caller sets it, so that waits never overlap */
	bool open;               /* `exchange` awaits the client's next packet */
	bool exposure, refusal;  /* an inferred wait ended with an exposure, or with an error */
	Exchange exchange;
	TraceWait early_note; /* for a check whose sync has not been seen */
} Waits;

void waits_clear(Waits *waits);

/* The client sent a packet. Settle the open wait first. */
static inline void
waits_sent(Waits *waits, int64_t time_ns)
{
	waits->packets++;
	waits->sent_ns = time_ns;
	waits->x_seq_before_packet = waits->last_x_seq;
}

/* Returns the new query, for the caller to add its label. */
Query *waits_query(Waits *waits, const TraceMessage *request, Entry *entry);

static inline void
waits_request(Waits *waits, const TraceMessage *request, Entry *entry)
{
	waits->last_x_seq = request->x_seq;
	waits->last_request = entry;
	if (entry->role != ROLE_DRAW && entry->role != ROLE_PREPARE) {
		waits->cause_x_seq = request->x_seq;
		waits->cause = entry;
	}
}

void waits_note(Waits *waits, TraceWait note);

/* The query that a reply or error answers, or NULL. It is valid until the next call. */
Query *waits_match(Waits *waits, const TraceMessage *answer);

typedef enum {
	WAITS_UNAWAITED,
	WAITS_STARTED,
	WAITS_LENGTHENED,
} WaitsEffect;

WaitsEffect waits_setup(Waits *waits, int64_t time_ns);
WaitsEffect waits_answer(Waits *waits, const TraceMessage *answer, Query *query);
/* Takes an event, or an error for a request that has no reply. */
WaitsEffect waits_event(Waits *waits, const TraceMessage *event, const Entry *entry,
                        int64_t crossing_ns);

/* Closes the open wait, as the client acts again after `reaction_ns` of its own time. Returns it if
 * it was a real one. */
Exchange *waits_settle(Waits *waits, int64_t reaction_ns, int64_t rtt_ns, bool watched);
