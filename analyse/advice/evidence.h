/* What the trace shows of each avoidable delay. findings.c turns it into costs and advice. */
#pragma once

#include "analyse/base/cover.h"
#include "analyse/base/tally.h"
#include "analyse/network/waits.h"

typedef enum {
	FAULT_TRUE_COLOUR,
	FAULT_OWN_RESOURCE,
	FAULT_REPEAT,
	FAULT_SYNC,
	FAULT_SERIAL,
	FAULT_EVENT_WAIT,
	FAULT_SLOW_SERVER,
	FAULT_TRANSFER,
	FAULT_GRAB,
	FAULT_WINDOW,
	FAULT_NAGLE,
	FAULTS,
} Fault;

typedef struct {
	int64_t begin_ns, end_ns;
	uint64_t count;
} Cluster;

/* One fault, with one request. */
typedef struct Case {
	Fault fault;
	const Entry *entry; /* NULL if no request is to blame */
	uint64_t count;     /* of waits, stalls or messages */
	uint64_t needed;    /* how many of those would remain after a fix */
	uint64_t bytes;
	int64_t lost_ns;  /* what they cost in the trace */
	int64_t until_ns; /* the end of the latest wait */
	double overlaps;  /* how many waits ran beside others, on other connections */
	uint32_t window;
	Tally labels, subjects, stacks;
	Cluster cluster, largest; /* the latest run of them, and the longest */
	uint64_t last_wait;
} Case;

/* The data of one direction that the link, or a window, held up. */
typedef struct {
	uint64_t bytes;
	int64_t time_ns, begin_ns, end_ns;
} Held;

/* What is remembered of one connection. All zero to begin with. */
typedef struct {
	const Entry *last_wait;
	uint32_t true_colour_map; /* the last that it made with the root's visual */
	unsigned roles_asked;
	Held held[TRACE_DIRECTIONS];
} Conduct;

typedef struct {
	GPtrArray *cases;
	Case *shared[FAULTS]; /* those that are not kept by request */
	uint64_t waits;
	const TraceConnection *grabber;
	uint32_t grabber_id;
	int64_t grab_ns, ungrab_ns;
	const Entry *grab;
	Cover stalled_by_grabs;
} Evidence;

void evidence_init(Evidence *evidence);
void evidence_clear(Evidence *evidence);

/* Takes a GrabServer, an UngrabServer or a CreateColormap. */
void evidence_request(Evidence *evidence, Conduct *conduct, const TraceConnection *connection,
                      const TraceMessage *request, const Entry *entry);

/* Takes a message that was partly across for `transfer_ns`. */
void evidence_bulk(Evidence *evidence, Entry *entry, const TraceMessage *message,
                   int64_t transfer_ns);

void evidence_wait(Evidence *evidence, Conduct *conduct, const Exchange *exchange,
                   int64_t server_ns);

void evidence_silence(Evidence *evidence, Conduct *conduct, const TraceConnection *connection,
                      const TracePacket *packet, const Silence *silence);

/* The connection has ended. */
void evidence_close(Evidence *evidence, const Conduct *conduct, const TraceConnection *connection,
                    const Stream streams[TRACE_DIRECTIONS], const Path *path, int64_t time_ns);
