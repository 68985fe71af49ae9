/* A sniffed connection not yet known to be X: the evidence so far, and the records held back. */
#pragma once

#include "capture/recorder.h"
#include "protocol/x11/wire/setup.h"

typedef enum {
	VERDICT_PENDING,
	VERDICT_FOREIGN,
	VERDICT_X,        /* a setup was seen */
	VERDICT_POSSIBLE, /* none was, but the server's port is a display's */
} CandidateVerdict;

/* The start of one stream. */
typedef struct {
	uint8_t bytes[X11_CLIENT_SETUP_HEADER];
	uint32_t have;
	uint64_t skipped; /* bytes after those, from a hole on */
} StreamStart;

/* All zero to begin. Directions are the caller's. */
typedef struct {
	StreamStart starts[TRACE_DIRECTIONS];
	GArray *backlog; /* of HeldRecord, or NULL */
	uint64_t captured_bytes, lost_bytes;
	bool looks_binary; /* some payload was rich in bytes 0 and 255, as text and ciphers are not
	                    */
	unsigned n_syns, n_other_packets; /* the client's SYNs, and all the rest */
	unsigned n_writes, n_odd_writes;
	uint64_t write_ends[TRACE_DIRECTIONS];
} Candidate;

typedef struct {
	TraceRecordKind kind; /* TRACE_PACKET, TRACE_HOLE or TRACE_UNDECODED */
	int64_t time_ns;
	union {
		TracePacket packet;
		TraceExtent extent;
	};
} HeldRecord;

void candidate_clear(Candidate *candidate);

/* Judges the connection by how its streams open; `bytes` is NULL for a hole. Unless the verdict is
 * pending, the candidate does not keep these bytes, and `*swap` says if the ends are reversed. */
CandidateVerdict candidate_judge(Candidate *candidate, const RecorderEnds *ends,
                                 TraceDirection direction, const uint8_t *bytes, uint64_t length,
                                 bool *swap);

/* `bytes` is NULL for a hole. */
void candidate_sample(Candidate *candidate, const uint8_t *bytes, uint64_t length);

void candidate_hold(Candidate *candidate, const HeldRecord *held);
unsigned candidate_n_held(const Candidate *candidate);

/* Whether the client sent its SYN again, and nothing came back. */
bool candidate_was_unanswered(const Candidate *candidate);

/* Whether its packets have lengths that X's would not. */
bool candidate_is_unlike_x(const Candidate *candidate);
