/* Replays a trace on other links as it goes by. Each packet keeps the time that the client or the
 * server spent before it, and waits afresh for whatever it waited for. docs/analysis.md has the
 * model. Predicted moments are seconds from replay_zero_ns(), one for each link. */
#pragma once

#include "analyse/span.h"
#include "common/link.h"

typedef struct Replay Replay;
typedef struct ReplayChain ReplayChain; /* one connection */

Replay *replay_new(const Link *links, size_t n_links);
void replay_free(Replay *replay);

ReplayChain *replay_open(Replay *replay, const TraceConnection *connection, int64_t time_ns);
void replay_close(Replay *replay, ReplayChain *chain);

/* The client sent `bytes` after `own_ns` of its own time; if `waited`, that time ran from the
 * arrival of the last replay_answer(). */
void replay_send(Replay *replay, ReplayChain *chain, int64_t time_ns, int64_t own_ns, bool waited,
                 uint32_t bytes);

/* The server sent `bytes`, `server_ns` after the client's last packet reached it; a negative time
 * says that they were already on their way. */
void replay_receive(Replay *replay, ReplayChain *chain, int64_t server_ns, uint32_t bytes);

/* What was last received is something that the client may be waiting for. */
void replay_answer(Replay *replay, ReplayChain *chain, int64_t time_ns);

/* The client has done something that another may depend on. */
void replay_engage(ReplayChain *chain);

/* The client has shut its connection, which may be what the next one's start waits for. */
void replay_finish(Replay *replay, ReplayChain *chain);

/* The server stopped reading, so the client's next time cannot overlap what it has sent. */
void replay_halt(Replay *replay, ReplayChain *chain);

/* Adds time that had been taken for latency. */
void replay_delay(Replay *replay, ReplayChain *chain, int64_t delay_ns);

/* The last packet in this direction ended a message that counts towards the duration. */
void replay_count(Replay *replay, ReplayChain *chain, TraceDirection direction);

/* The time in the trace from which predicted moments count. */
int64_t replay_zero_ns(const Replay *replay);

/* The moments of the latest packet from a client, or answer to one. */
void replay_now(const Replay *replay, double *moments);

/* The moments by which every connection has got as far as it had by then. */
void replay_all_now(const Replay *replay, double *moments);

/* The durations will count from this time of the trace, which no packet has yet passed. */
void replay_begin(Replay *replay, int64_t time_ns);

/* Once every chain is closed: when the replay on a link begins and ends, and how much of that time
 * is spent in waits that follow one another. */
typedef struct {
	double begin_s, end_s, latency_s;
} ReplayResult;

ReplayResult replay_result(const Replay *replay, size_t link);
