/* Writes the trace of a made-up client on a made-up link.
 *
 * A script says what each thread does, and a route what lies between it and the server. The run is
 * simulated segment by segment, with no code of the analysis. So what a script takes on one route
 * is the right prediction from its trace on any other. */
#pragma once

#include "analyse/analysis.h"
#include "common/units.h"

#define MS(count) ((int64_t)((count)*MILLISECOND))

#define SCRIPT_CALL_NS (10 * MICROSECOND)   /* that a client takes over each action */
#define SCRIPT_ANSWER_NS (20 * MICROSECOND) /* and the server over each query */
#define SCRIPT_DELAYED_ACK_NS (40 * MILLISECOND)

enum {
	SCRIPT_ROOT = 0x100,
	SCRIPT_WINDOW = 0x200001, /* an id of the first connection */
};

typedef struct {
	const char *name;            /* one of those in generator_capture.c */
	uint32_t bytes, reply_bytes; /* 0 for the usual */
	uint32_t args[4];
	const char *text;
	int64_t work_ns;   /* that it costs the server */
	const char *event; /* that it causes, or NULL; with the same first argument */
	int64_t event_delay_ns;
	bool unflushed; /* it goes out with the next */
	bool discarded; /* nobody will wait for its reply */
	bool repeat;    /* its reply is marked as the same as before */
} ScriptRequest;

typedef struct Script Script;
typedef struct ScriptThread ScriptThread;

Script *script_new(void);
void script_free(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)

/* All threads start together. A thread uses connection 0 until it connects or chooses another. */
ScriptThread *script_thread(Script *script, uint32_t pid);
/* A new process, which connects at once. */
ScriptThread *script_client(Script *script);

/* Returns the connection's number, from 0. */
unsigned script_connect(ScriptThread *thread, bool nagle);
void script_use(ScriptThread *thread, unsigned connection);
void script_close(ScriptThread *thread);

void script_think(ScriptThread *thread, int64_t time_ns);
void script_send(ScriptThread *thread, ScriptRequest request);
/* Waits for the reply to the thread's oldest query. */
void script_await(ScriptThread *thread);
/* `count` times, sends a query and waits for its reply. */
void script_ask(ScriptThread *thread, unsigned count, ScriptRequest request);
/* Sleeps until an event comes, or for `timeout_ns` at most unless that is 0. */
void script_await_event(ScriptThread *thread, int64_t timeout_ns);
/* Waits until `other` has done all that its script holds so far. */
void script_follow(ScriptThread *thread, ScriptThread *other);
/* Repeats its last `count` actions until then. */
void script_repeat_until(ScriptThread *thread, unsigned count, ScriptThread *other);
/* Makes and maps SCRIPT_WINDOW, waits for its Expose, and paints it. */
void script_show_window(ScriptThread *thread);

typedef enum {
	ROUTE_AT_CLIENT, /* sniffed there */
	ROUTE_AT_SERVER,
	ROUTE_TUNNEL, /* sniffed on the loopback, before a tunnel */
	ROUTE_RELAY,
} RoutePlace;

typedef struct {
	Link link; /* its rtt, rate, jitter, seed, mtu and ipv6 count */
	RoutePlace place;
	bool watched;                    /* the trace has the preload library's notes */
	bool anonymous;                  /* it has no process ids */
	int64_t change_ns, later_rtt_ns; /* from then on the round-trip time is another; or 0 */
} Route;

typedef struct {
	int fd;            /* the trace */
	double duration_s; /* until a client wrote or got the last message */
} ScriptRun;

ScriptRun script_run(const Script *script, const Route *route);
double script_duration_s(const Script *script, const Link *link);

/* These two run the script, and read its trace. `link` is the one to predict for, or NULL. */
Report *script_report(const Script *script, const Route *route, const Link *link);
void script_read(const Script *script, const Route *route, TraceNames **names, InputRecord record,
                 void *data);

static inline const ReportPrediction *
first_prediction(const Report *report)
{
	return &g_array_index(report->predictions, ReportPrediction, 0);
}

static inline bool
has_caveat(const Report *report, const char *words)
{
	for (unsigned i = 0; i < report->caveats->len; i++)
		if (strstr(report->caveats->pdata[i], words))
			return true;
	return false;
}

#define assert_near(found, wanted, tolerance)                                                      \
	G_STMT_START                                                                               \
	{                                                                                          \
		double found_value = (found);                                                      \
		g_assert_cmpfloat(found_value, >=, (wanted) - (tolerance));                        \
		g_assert_cmpfloat(found_value, <=, (wanted) + (tolerance));                        \
	}                                                                                          \
	G_STMT_END
