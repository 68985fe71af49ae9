/* Decides when the relay holds back an answer, and for how long, to see whether a client that the
 * preload library cannot watch was waiting for it. Times are on the monotonic clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The time that all a recording's holds may still take. */
typedef struct {
	int64_t left_ns, updated_ns;
} HoldBudget;

HoldBudget hold_budget_start(int64_t now_ns);

/* Of one connection. All zero to begin. */
typedef struct {
	int64_t queried_ns;  /* when the client last sent a query */
	int64_t answered_ns; /* when it was last given an answer */
	int64_t gap_ns;      /* the longest recent time from either of those to its next query */
	int64_t timed_ns;    /* when it sent the query by which the display is being timed, or 0 */
	int64_t latency_ns;  /* the display's least time to answer, or 0 */
	int64_t begin_ns, quiet_ns; /* of the present or last hold */
	bool unconfirmed;           /* it stopped in that hold, and has not written since */
	unsigned n_answers, n_holds;
	unsigned n_capped;   /* holds in a row through which it kept sending queries */
	unsigned n_unproven; /* holds in a row, of the longest kind, that proved nothing */
	unsigned to_skip;    /* answers to let through before the next hold */
} HoldPolicy;

/* The client wrote. `first` says that none of its queries was unanswered before. */
void hold_policy_write(HoldPolicy *policy, int64_t now_ns, bool has_query, bool first);

/* An answer has come from the display. Returns whether to hold it. */
bool hold_policy_answer(HoldPolicy *policy, HoldBudget *budget, int64_t now_ns);

/* When the hold ends, unless the client sends another query by then. */
int64_t hold_policy_deadline(const HoldPolicy *policy);

/* Ends the hold. Returns whether the client had stopped sending queries. */
bool hold_policy_release(HoldPolicy *policy, HoldBudget *budget, int64_t now_ns);

/* The server took this long to answer the setup. One quick answer shows that it is near, however
 * busy it is later. */
void hold_policy_latency(HoldPolicy *policy, int64_t latency_ns);
