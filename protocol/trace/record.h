/* What a trace holds. docs/trace-format.md gives the bytes.
 *
 * Times are nanoseconds since 1970, and a day or more after it. Packet times never fall within a
 * connection, but a connection's first packets may be written after later packets of another.
 * Stream offsets count payload bytes from 0, the first seen in that direction; SYN and FIN take
 * none. */
#pragma once

#include <string.h>

#include "protocol/trace/names.h"
#include "protocol/x11/model/screen.h"

typedef enum {
	TRACE_TO_SERVER,
	TRACE_TO_CLIENT,
} TraceDirection;

enum {
	TRACE_DIRECTIONS = 2,
	TRACE_MAX_FRAMES = 64,
	/* The reader refuses a trace beyond these. */
	TRACE_MAX_OPEN_CONNECTIONS = 100000,
	TRACE_MAX_STACKS = 200000,
	TRACE_MAX_STACK_MIB = 256, /* of all distinct stacks */
	TRACE_MAX_NOTES = 10000,   /* distinct ones, and any in one file */
	TRACE_MAX_MARKS = 500000,
};

typedef enum {
	TRACE_CONNECTION_TCP = 1 << 0, /* otherwise relayed: no ACKs and no windows */
	TRACE_CONNECTION_IPV6 = 1 << 1,
	TRACE_CONNECTION_MID_STREAM = 1 << 2, /* its setup was not seen */
	TRACE_CONNECTION_CONTINUED = 1 << 3,  /* it began in an earlier file of a rotation */
} TraceConnectionFlags;

typedef enum {
	TRACE_SETUP_REFUSED,
	TRACE_SETUP_ACCEPTED,
	TRACE_SETUP_AUTHENTICATE,
} TraceSetupStatus;

/* From the server's setup. Zero stands for not seen. */
typedef struct {
	TraceSetupStatus status;
	uint32_t resource_base, resource_mask;
	unsigned n_screens;
	const X11Screen *screens;
} TraceServer;

/* Gives the server its own copy of the screens. */
static inline void
trace_server_set_screens(TraceServer *server, const X11Screen *screens, unsigned n_screens)
{
	g_free((void *)server->screens);
	server->n_screens = n_screens;
	server->screens = n_screens ? memcpy(g_new(X11Screen, n_screens), screens,
	                                     n_screens * sizeof(X11Screen))
	                            : NULL;
}

#define TRACE_UNKNOWN UINT32_MAX

typedef struct {
	uint32_t id; /* from 1 */
	/* From the reader: the id to show. It is the same in each file of a rotation, even one that
	 * is read alone, and is not dense. */
	uint32_t recorded_id;
	/* Tells servers apart; never 0, and not dense. A server that resets or is replaced gets a
	 * new one, so it may change at the server's TRACE_SETUP. */
	uint32_t server_id;
	unsigned flags;
	uint16_t client_port, server_port; /* only over TCP */
	uint32_t pid;                      /* 0 if unknown */
	const char *program;               /* NULL if unknown */
	uint32_t ancestor; /* the pid of its nearest ancestor that is or was a client too, or 0 */
	uint32_t uid;      /* or TRACE_UNKNOWN; only a trace of other users' programs has any */
	uint32_t display;  /* its number, or TRACE_UNKNOWN */
	bool watched;      /* every wait that blocks for an answer has a TRACE_WAIT */
	TraceServer server;
	void *user_data; /* for whoever reads the trace */
} TraceConnection;

typedef enum {
	TRACE_PACKET_ACK = 1 << 0,    /* `ack` is valid */
	TRACE_PACKET_WINDOW = 1 << 1, /* `window` is valid */
	TRACE_PACKET_PSH = 1 << 2,
	TRACE_PACKET_SYN = 1 << 3,
	TRACE_PACKET_FIN = 1 << 4,
	TRACE_PACKET_RST = 1 << 5,
	TRACE_PACKET_RETRANSMISSION = 1 << 6,
} TracePacketFlags;

/* A TCP segment, one read by the relay, or one write or read by a client that xcap is attached to.
 * It comes before the messages that it ends. */
typedef struct {
	int64_t time_ns;
	uint64_t offset; /* of its first byte */
	uint64_t ack;    /* an offset in the opposite stream */
	uint32_t length; /* of the payload, captured or not */
	uint32_t window; /* in bytes, scaled */
	TraceDirection direction;
	unsigned flags;
} TracePacket;

typedef enum {
	TRACE_REQUEST,
	TRACE_REPLY,
	TRACE_EVENT,
	TRACE_ERROR,
} TraceMessageKind;

extern const char *const trace_message_kind_names[];

typedef enum {
	/* A reply that further replies to the same request follow. */
	TRACE_MESSAGE_MORE = 1 << 0,
	/* A reply: this connection asked the same before, and got the same answer. */
	TRACE_MESSAGE_REPEAT = 1 << 1,
	/* An event made by SendEvent. */
	TRACE_MESSAGE_SENT = 1 << 2,
	/* `x_seq` is not known, so the message cannot be paired or timed. */
	TRACE_MESSAGE_UNNUMBERED = 1 << 3,
	/* Its framing, number or name is inferred: after lost bytes, or from another connection. */
	TRACE_MESSAGE_INFERRED = 1 << 4,
	/* A CreateWindow or ChangeWindowAttributes that sets override-redirect, or clears it. */
	TRACE_MESSAGE_OVERRIDE_ON = 1 << 5,
	TRACE_MESSAGE_OVERRIDE_OFF = 1 << 6,
	/* A press or release of a button that stands for a turn of the wheel. */
	TRACE_MESSAGE_WHEEL = 1 << 7,
} TraceMessageFlags;

typedef struct {
	int64_t time_ns;          /* of the packet that ended it */
	uint64_t x_seq;           /* in full; KeymapNotify bears that of the message before it */
	uint64_t length;          /* in bytes, a multiple of 4 */
	uint64_t end_offset;      /* just past its last byte */
	const TraceName *name;    /* of a reply: its request's */
	const TraceName *request; /* of an error: the request that failed; otherwise NULL */
	const char *text;         /* an extension, atom, colour or font name, or NULL */
	TraceMessageKind kind;
	unsigned flags;
	unsigned text_length; /* the writer keeps at most TRACE_MAX_TEXT */
	unsigned n_args;      /* the first so many of trace_message_args() */
	uint32_t args[TRACE_MAX_ARGS];
} TraceMessage;

static inline const TraceArgs *
trace_message_args(const TraceMessage *message)
{
	return message->kind == TRACE_REPLY ? &message->name->reply_args : &message->name->args;
}

static inline TraceDirection
trace_message_direction(const TraceMessage *message)
{
	return message->kind == TRACE_REQUEST ? TRACE_TO_SERVER : TRACE_TO_CLIENT;
}

/* A run of bytes in one stream. */
typedef struct {
	TraceDirection direction;
	uint64_t offset, length;
} TraceExtent;

/* The relay could not pass bytes on, from the record's time until `end_ns`. */
typedef struct {
	TraceDirection direction;
	int64_t end_ns;
} TraceStall;

/* The client waited for the answer to request `x_seq`: it collected the answer to a request that
 * was sent after the thread's last wait ended, which would block across a network, or else it
 * blocked for a millisecond or more. Answers collected with no write between them are one wait, for
 * the last. The record follows that request, and comes before any packet that the thread sent
 * afterwards. */
typedef struct {
	uint64_t x_seq;
	uint32_t stack_id; /* 0 if none was taken; its TRACE_STACK may come at any later point */
	uint32_t thread;   /* 0 if unknown */
} TraceWait;

typedef enum {
	TRACE_SLEEP_READABLE, /* the connection had something to read */
	TRACE_SLEEP_TIMEOUT,
	TRACE_SLEEP_OTHER,   /* another descriptor, or a signal */
	TRACE_SLEEP_UNENDED, /* the connection or the recording ended first */
} TraceSleepEnd;

/* A thread slept in poll() or the like with this connection among its descriptors, and not for a
 * reply, until the record's time. It comes before any packet that the thread sent afterwards.
 * Sleeps under a millisecond are left out. */
typedef struct {
	int64_t length_ns;
	uint32_t thread;
	TraceSleepEnd end;
} TraceSleep;

/* The relay held back the answers in the packet that follows, to see whether the client would
 * carry on without them. The trace's clock stood still for `removed_ns` of that time. */
typedef struct {
	int64_t held_ns, removed_ns;
	bool stopped; /* the client fell silent; otherwise it was still sending queries */
} TraceHold;

/* How well a direction's bytes deflate, from its next packet until the next such record. */
typedef struct {
	TraceDirection direction;
	unsigned per_mille; /* deflated size for each 1,000 bytes, in coarse steps */
} TraceCompression;

/* What the server said of things made before the recording began. */
typedef struct {
	uint32_t atom;
	const char *name;
} TraceAtom;

typedef struct {
	uint32_t id, parent; /* a top-level's parent is given as the root */
} TraceWindow;

typedef struct {
	const char *function, *file, *module; /* each NULL if unknown */
	uint32_t line;                        /* 0 if unknown */
	uint64_t offset;                      /* within the module */
	const char *build_id; /* of the module, in hexadecimal, where `file` is unknown; or NULL */
} TraceFrame;

typedef struct {
	uint32_t id;
	unsigned n_frames; /* at most TRACE_MAX_FRAMES, innermost first */
	const TraceFrame *frames;
} TraceStack;

typedef enum {
	TRACE_MARK_USER,
	TRACE_MARK_PAUSE,
	TRACE_MARK_RESUME,
	TRACE_MARK_LAUNCH,   /* the command was started */
	TRACE_MARK_EXIT,     /* the command ended */
	TRACE_MARK_STOP,     /* the command and xcap were stopped, as by Ctrl-Z */
	TRACE_MARK_CONTINUE, /* and went on */
	TRACE_MARK_KINDS,
} TraceMarkKind;

typedef struct {
	TraceMarkKind kind;
	const char *name; /* of a TRACE_MARK_USER, or NULL */
} TraceMark;

/* Something that a report must say up front. Counts add up over a trace. */
typedef enum {
	TRACE_CAVEAT_DROPPED,     /* packets that the kernel dropped; 0 says that it counted none */
	TRACE_CAVEAT_CAPTURE_CUT, /* capture files that end, or are damaged, part way */
	TRACE_CAVEAT_CLOCK_STEP,  /* times that the clock stepped back, corrected */
	TRACE_CAVEAT_EXPIRED,     /* connections given up, idle or beyond a limit */
	TRACE_CAVEAT_UNREADABLE,  /* packets skipped: malformed, or of an unsupported link */
	TRACE_CAVEAT_UNRECOGNISED,  /* connections on X ports never shown to be X */
	TRACE_CAVEAT_MESSAGE_CUT,   /* messages unfinished when their connection ended */
	TRACE_CAVEAT_TRACE_CUT,     /* from the reader: files without an end record */
	TRACE_CAVEAT_TRACE_DAMAGED, /* from the reader: stretches skipped */
	TRACE_CAVEAT_TRACE_JOINED,  /* from the reader: recordings after the first */
	TRACE_CAVEAT_FILES_MISSING, /* from the reader: files of a rotation that it was not given */
	TRACE_CAVEAT_WAITS_LOST,    /* times that the preload library's notes were dropped */
	TRACE_CAVEAT_UNANSWERED,    /* attempts to connect that the display never answered */
	TRACE_CAVEAT_KINDS,
} TraceCaveatKind;

typedef struct {
	TraceCaveatKind kind;
	uint64_t count;
} TraceCaveat;

/* Keys of TRACE_INFO. Others are allowed, and passed on to the user. */
#define TRACE_INFO_SOURCE "source"   /* "sniffer", "file", "relay[-local]" or "attach[-local]" */
#define TRACE_INFO_PROGRAM "program" /* the base name of the command, never its arguments */
#define TRACE_INFO_STACKS "stacks"   /* present if call stacks were asked for */
#define TRACE_INFO_LINK "link"       /* the emulated link asked for */
#define TRACE_INFO_VIA "via"         /* the transport over that link */
#define TRACE_INFO_SCREEN_ACTION "screen_action_" /* with a number: how the screen showed one */
/* A language, such as "Java", whose own functions are not in the call stacks. It may be repeated.
 */
#define TRACE_INFO_MISSING_FRAMES "missing frames"

typedef struct {
	const char *key, *value;
} TraceInfo;

typedef enum {
	TRACE_PACKET,
	TRACE_MESSAGE,
	TRACE_OPEN,      /* at the time of the connection's first packet */
	TRACE_CLIENT,    /* its pid, program, uid, display or `watched` changed */
	TRACE_SETUP,     /* `extent`, empty if the setup lies outside the recording; see `server` */
	TRACE_CLOSE,     /* the last record to name the connection */
	TRACE_HOLE,      /* `extent`: bytes that were sent but not captured */
	TRACE_UNDECODED, /* `extent`: bytes, captured or not, that belong to no reported message */
	TRACE_STALL,
	TRACE_WAIT,
	TRACE_THREAD, /* `thread` writes the requests from that stack, from the next packet on */
	TRACE_SLEEP,
	TRACE_HOLD,
	TRACE_COMPRESSION,
	TRACE_ATOM,   /* ahead of the first message that has it */
	TRACE_WINDOW, /* after its parent */
	TRACE_STACK,
	TRACE_MARK,
	TRACE_CAVEAT,
	TRACE_INFO,
} TraceRecordKind;

typedef struct {
	TraceRecordKind kind;
	TraceConnection *connection; /* NULL from TRACE_STACK on */
	int64_t time_ns;             /* for a kind without a time, that of the record before */
	union {
		TracePacket packet;
		TraceMessage message;
		TraceExtent extent;
		TraceStall stall;
		TraceWait wait;
		struct {
			uint32_t thread;
			uint32_t writer_stack_id; /* as in TraceWait */
		};
		TraceSleep sleep;
		TraceHold hold;
		TraceCompression compression;
		TraceAtom atom;
		TraceWindow window;
		TraceStack stack;
		TraceMark mark;
		TraceCaveat caveat;
		TraceInfo info;
	};
} TraceRecord;
