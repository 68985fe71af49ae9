/* One connection as the pass follows it; shared by the files that take its records. */
#pragma once

#include "analyse/pass/pass.h"

typedef struct {
	Stream stream;
	int64_t congested_ns, closed_ns; /* within the range */
	int64_t unsent_ns;               /* held up by the link since the last message ended */
	Span span; /* not yet shown to the observer, as the next may join it */
} Direction;

/* What the client last wrote at one go. */
typedef struct {
	uint64_t bytes;
	int64_t held_ns;
} Write;

/* The packet that began the server's latest message. */
typedef struct {
	int64_t delay_ns;
	uint32_t length;
	uint64_t packets; /* from the client until then */
} Arrival;

typedef struct {
	TraceConnection *connection;
	GList link, answered_link;
	ReportConnection row;
	int64_t begin_ns, end_ns, block_reply_ns;
	Direction directions[TRACE_DIRECTIONS];
	Path path;
	Waits waits;
	Conduct conduct;
	Cadence cadence;
	ReplayChain *chain;

	int64_t free_ns; /* when the client last sent, or stopped waiting */
	bool waited;     /* which of the two */
	int64_t finished_ns;
	int64_t blocked_ns; /* since it last drew */
	Write write;

	/* Since the client's last packet: */
	uint64_t unprompted;  /* the offset that the server's stream had reached by then */
	int64_t server_ns;    /* the time that the server has taken */
	int64_t delivered_ns; /* and the link, to repair that packet and to deliver the answers */
	int64_t unread_ns;    /* when the client stopped reading, or 0 */

	Arrival first;
	bool uncounted[TRACE_DIRECTIONS]; /* the last packet has not yet ended a message */
	double latency_sum_s;
	uint64_t latencies;
} Client;

/* Accounts for a silence in which the sender was held up. Returns the link's share of it. */
int64_t client_add_silence(Pass *pass, Client *client, TraceDirection way, const Silence *silence);
void client_show_span(Pass *pass, Direction *direction);
/* The client acts at `time_ns`, or has not until then, so its open wait can be judged. */
void client_settle(Pass *pass, Client *client, int64_t time_ns);
/* Settles the waits of those that have stayed silent. */
void clients_settle_stale(Pass *pass, int64_t time_ns);
/* The server has sent what `effect` says. */
void client_answered(Pass *pass, Client *client, WaitsEffect effect);
void client_leave_answered(Pass *pass, Client *client);

void client_packet(Pass *pass, Client *client, const TracePacket *packet);
void client_message(Pass *pass, Client *client, const TraceMessage *message);
void client_setup(Pass *pass, Client *client, const TraceRecord *record);
