/* What one end of a connection did at one time: the input of the dependency graph. */
#pragma once

#include "analyse/base/message_type.h"
#include "analyse/network/path.h"

typedef struct {
	const MessageType *type; /* NULL for none */
	uint64_t x_seq;
	const char *label; /* the name or atom that it is about, or NULL */
	uint32_t subject;
} StepMessage;

/* A request that can be answered. */
typedef struct {
	StepMessage request;
	const MessageType *before; /* the request before it, or NULL */
	uint32_t length;
	bool own;         /* it is about a resource that its client made */
	bool true_colour; /* or about a TrueColor colormap */
} Query;

/* One packet from the client. Writes are numbered from 1 on each connection. */
typedef struct {
	uint64_t first_x_seq, last_query_x_seq; /* 0 if it ends no such request */
	uint32_t requests, queries;
	uint32_t stack_id;    /* of the call that wrote it, or 0 */
	uint32_t pid, thread; /* 0 if unknown */
	StepMessage last;
	StepMessage cause;   /* the last request that is no part of drawing */
	StepMessage trigger; /* the last of the kinds that bring an event */
	bool to_peer;        /* another client has to act on `trigger` */
	bool demands_event;  /* and the protocol says that an event must then come */
	bool maps_top_level, draws_after_map;
	uint32_t draws; /* on the screen */
	uint64_t pixels;
	int64_t backlog_ns;   /* until the link has carried it */
	int64_t ack_delay_ns; /* of the ACK for which Nagle's algorithm held it */
	uint64_t ack;         /* how much of the server's stream the client had had; or all */
	/* Of a first write whose connection was seen to open: when, how long the handshake took,
	 * and how much of that went on lost SYNs. */
	int64_t opened_ns, connecting_ns, repairing_ns;
} Write;

typedef enum {
	DELIVERY_PART, /* bytes of a message that has not ended, or cannot be paired */
	DELIVERY_SETUP,
	DELIVERY_ANSWERS, /* replies or errors, all to one write */
	DELIVERY_EVENT,   /* or an error for a request that has no reply */
} DeliveryKind;

/* A packet from the server, or a part of one: on another link, the parts may travel apart. */
typedef struct {
	DeliveryKind kind;
	uint64_t write;      /* the number of the one that it answers, or 0 */
	uint64_t end_offset; /* in the server's stream */
	int64_t unseen_ns;   /* in a capture at the server: until the client's reaction can come */
	bool held, stopped;  /* as in TraceHold */

	bool first;      /* to answer its write; only then are the next two set */
	uint64_t probes; /* that the path had by then */
	int64_t link_ns; /* what the link is known to have taken, with queueing and repairs; or 0 */

	Query query; /* the first that it answers; for an event, `request` is the event */
	uint64_t last_x_seq;
	uint32_t answers; /* first answers, so not the rest of a series */
	bool repeat;      /* every one is an answer that the client has had before */
	bool failed;      /* it holds an error */
	bool wheel;       /* as in TRACE_MESSAGE_WHEEL */
	bool resizes;     /* it gives a top-level a new size */
} Delivery;

typedef enum {
	STEP_WRITE,
	STEP_REPAIR, /* a packet from the client that brings nothing new */
	STEP_DELIVERY,
	STEP_WAIT,
	STEP_SLEEP,
} StepKind;

typedef struct {
	StepKind kind;
	const TraceConnection *connection;
	Path *path;
	int64_t time_ns;
	bool watched; /* as its connection was at the time */

	/* Of the packet, where there is one; with Payload's meanings. */
	uint32_t bytes;
	bool ends_message, nagle;
	bool joined;        /* it was written together with the step before it in its direction */
	unsigned per_mille; /* as in TraceCompression; 0 if unknown */
	int64_t held_from_ns, held_ns, unread_ns;
	/* How long the connection `grabber` had the server grabbed: while a write was not read, or
	 * between a write and its first answer. */
	int64_t grabbed_ns;
	uint32_t grabber;

	union {
		Write write;
		Delivery delivery;
		TraceWait wait;
		TraceSleep sleep;
	};
} Step;

enum {
	/* How many steps are kept back, so that each can be judged by those that follow it. */
	STEP_LOOKAHEAD = 96,
};
