/* The state of a script's run, which the parts of the generator share. */
#pragma once

#include "protocol/trace/writer.h"
#include "tests/analyse/script.h"

#define START_NS (1000000 * SECOND)

enum {
	FIRST_WINDOW = 10,
	RECEIVE_WINDOW = 3 << 20,
	LOOPBACK_MTU = 65536,
};

typedef struct {
	const ScriptRequest *request; /* NULL for a setup */
	TraceMessageKind kind;
	uint64_t x_seq, end;
	uint32_t length, thread;
} MadeMessage;

/* One direction of a connection. */
typedef struct {
	GArray *messages;
	unsigned captured, delivered; /* of the messages */
	uint64_t queued, written,
		sent; /* bytes: given to the library, to the kernel, to the link */
	uint64_t received, announced, seen;
	GQueue flight; /* the ends of unacknowledged segments */
	unsigned window;
	bool window_full;
	int64_t sent_ns;
} MadeStream;

typedef struct {
	TraceConnection *traced;
	MadeStream streams[TRACE_DIRECTIONS];
	bool nagle, established, set_up, closed;
	uint64_t x_seq, served_x_seq, answered_x_seq;
	uint32_t thread;
	unsigned events, replies_due;
	int64_t server_free_ns;
} MadeConnection;

typedef struct {
	const ScriptThread *thread;
	unsigned next;
	bool busy;        /* until its TIMER_RESUME */
	int64_t began_ns; /* the present action; 0 if it has not */
	GQueue queries;   /* their numbers */
	const MadeConnection *waited_on;
	uint64_t waited_x_seq; /* the last request there when its last wait ended */
} ThreadRun;

typedef struct {
	int64_t time_ns;
	uint64_t order;
	enum {
		TIMER_RESUME,
		TIMER_TIMEOUT,
		TIMER_ARRIVAL,
		TIMER_ACK,
		TIMER_ANSWER,
	} kind;
	ThreadRun *thread;
	MadeConnection *connection;
	TracePacket packet;
	MadeMessage message;
} GeneratorTimer;

typedef struct {
	const Route *route;
	TraceWriter *writer;
	GRand *random;
	GSequence *timers;
	ThreadRun *threads;
	MadeConnection *connections;
	uint64_t order;
	int64_t now_ns, last_message_ns;
	int64_t link_free_ns[TRACE_DIRECTIONS], arrived_ns[TRACE_DIRECTIONS];
	uint32_t headers, segment;
} Generator;

const TraceName *generator_name_of(const Generator *generator, const char *name);
bool generator_is_sniffed_on_link(const Generator *generator);
void generator_capture(Generator *generator, MadeConnection *connection, TracePacket packet);
void generator_capture_locally(Generator *generator, MadeConnection *connection, TraceDirection way,
                               uint32_t length, unsigned flags);
void generator_pass_locally(Generator *generator, MadeConnection *connection, TraceDirection way,
                            uint64_t end);
void generator_transmit(Generator *generator, MadeConnection *connection, TraceDirection way,
                        uint32_t length, unsigned flags);
void generator_write_message(Generator *generator, MadeConnection *connection, MadeMessage message);
void generator_arrive(Generator *generator, MadeConnection *connection, const TracePacket *packet);
void generator_schedule(Generator *generator, int64_t time_ns, GeneratorTimer timer);
void generator_serve(Generator *generator, MadeConnection *connection, MadeMessage message);
