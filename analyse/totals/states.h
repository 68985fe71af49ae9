/* Adds up the network states of Packard and Gettys, for each connection and for all together. */
#pragma once

#include "analyse/base/glossary.h"
#include "analyse/base/range.h"
#include "analyse/network/flow.h"

typedef struct {
	int64_t congested_ns, closed_ns;
	uint64_t packets, bytes, retransmissions;
	Span span; /* not yet shown to the observer, as the next may join it */
} DirectionStates;

/* What this stage keeps of one connection. */
typedef struct {
	const TraceConnection *connection;
	const TcpFlow *flow;
	GList link;
	int64_t begin_ns, end_ns; /* its opening, and its last message */
	int64_t waited_until_ns, block_reply_ns;
	uint64_t round_trips;
	DirectionStates directions[TRACE_DIRECTIONS];
} ConnectionStates;

/* Set the first five members; the rest start as zero. */
typedef struct {
	const TimeRange *range;
	Glossary *glossary;
	void (*show_span)(void *data, const Span *span); /* or NULL */
	void *data;
	bool open_only; /* no row is kept for a closed connection */

	GQueue open;
	GArray *closed;            /* ReportConnection, with times from `zero_ns` */
	ReportConnection unlisted; /* the sum of the closed ones that have no row */
	uint64_t n_unlisted;
	int64_t zero_ns;          /* the first opening seen */
	int64_t begin_ns, end_ns; /* of the first packet, and of the last message */
	Cover block_send[TRACE_DIRECTIONS], window_closed[TRACE_DIRECTIONS], block_reply;
} States;

void states_clear(States *states);

void states_open(States *states, ConnectionStates *own, const TraceRecord *record,
                 const TcpFlow *flow);
void states_close(States *states, ConnectionStates *own);

/* `silence` is NULL for a packet without payload. */
void states_packet(States *states, ConnectionStates *own, const TracePacket *packet,
                   const Silence *silence);

static inline void
states_message(States *states, ConnectionStates *own, int64_t time_ns)
{
	own->end_ns = MAX(own->end_ns, time_ns);
	states->end_ns = MAX(states->end_ns, time_ns);
}

/* Shows the spans that are still growing, as far as they have got. */
void states_show_spans(States *states);

/* Cuts off what overlaps the connection's earlier waits. Returns the length within the range. */
int64_t states_wait(States *states, ConnectionStates *own, Wait *wait);

/* Sets the duration, the connections and `all`. The origin and certainties must have been set. */
void states_report(const States *states, Report *report);
