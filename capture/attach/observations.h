/* What the tracer's thread has seen, on its way to the main thread. The program stands still while
 * the tracer works, so all that can be done later is left to the other side of this queue. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "capture/attach/peers.h"

typedef enum {
	OBSERVED_OPEN, /* the body is an ObservedSocket */
	OBSERVED_CLOSE,
	OBSERVED_COUNT, /* libxcb had sent `value` requests before the write that follows */
	OBSERVED_WRITE, /* of `value` bytes, which are the body unless they were lost */
	OBSERVED_READ,
	OBSERVED_SLEEP,  /* `value` is a SleepKind */
	OBSERVED_WAKE,   /* `value` is a TraceSleepEnd */
	OBSERVED_READER, /* the thread waits in libxcb for the answer to request `value` */
	/* The rest have no socket. */
	OBSERVED_STACK, /* of the next observation: FrameRegisters, then the bytes from `sp` up */
	OBSERVED_MAPS,  /* the text of /proc/PID/maps; none if the address space has gone */
	OBSERVED_DELAY, /* nothing but `delay_ns` */
} ObservationKind;

typedef enum {
	SLEEP_ON_SOCKET, /* on it alone, for as long as it takes */
	SLEEP_IN_LOOP,   /* also on other descriptors, or with a timeout */
	SLEEP_ON_FUTEX,
	SLEEP_FOR_ROOM, /* to write */
} SleepKind;

typedef struct {
	XPeer peer;
	bool from_start, uses_libxcb;
	uint32_t ancestor;
	char program[256];
} ObservedSocket;

typedef struct {
	ObservationKind kind;
	uint32_t size; /* of the body, which follows */
	uint32_t pid, thread;
	uint64_t socket; /* its inode */
	uint64_t value;
	int64_t time_ns;  /* on the monotonic clock */
	int64_t delay_ns; /* by which tracing has delayed the thread since its last observation */
} Observation;

typedef struct {
	GMutex lock;
	GByteArray *bytes;
	GByteArray *spare; /* they take turns, since new memory costs a fault for each page */
} ObservationQueue;

void observations_init(ObservationQueue *queue);
void observations_clear(ObservationQueue *queue);

/* The program must not wait for us, so a long queue leaves out stacks, and then payloads. */
void observations_put(ObservationQueue *queue, Observation observation, const void *body);
/* Moves all of `from` to the end of `queue`. */
void observations_move(ObservationQueue *queue, ObservationQueue *from);
/* Takes all that are queued. */
void observations_drain(ObservationQueue *queue,
                        void (*take)(void *data, const Observation *observation, const void *body),
                        void *data);
