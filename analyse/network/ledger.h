/* Adds up, over all connections and within the range, the time spent in each way. */
#pragma once

#include "analyse/base/cover.h"
#include "analyse/report.h"

typedef struct {
	int64_t from_ns, to_ns;
	Cover parts[PART_CLIENT]; /* each holds its part, and those that outrank it */
	Cover block_send[TRACE_DIRECTIONS], window_closed[TRACE_DIRECTIONS], block_reply;
	int64_t latency_to_server_ns; /* a correction, from path_answered() */
} Ledger;

void ledger_clear(Ledger *ledger);

static inline bool
ledger_covers(const Ledger *ledger, int64_t time_ns)
{
	return time_ns >= ledger->from_ns && time_ns <= ledger->to_ns;
}

/* Adds what lies within the range to `cover`, which may be NULL, and returns its length. */
static inline int64_t
ledger_add(Ledger *ledger, Cover *cover, int64_t begin_ns, int64_t end_ns)
{
	begin_ns = MAX(begin_ns, ledger->from_ns);
	end_ns = MIN(end_ns, ledger->to_ns);
	if (end_ns <= begin_ns)
		return 0;
	if (cover)
		cover_add(cover, begin_ns, end_ns);
	return end_ns - begin_ns;
}

/* Spends the time from `begin_ns` on each part in turn, for the length given. */
void ledger_spend(Ledger *ledger, int64_t begin_ns, const int64_t lengths_ns[PART_CLIENT]);

void ledger_spent(const Ledger *ledger, int64_t spent_ns[PART_CLIENT]);

/* Divides a duration into its parts, given what ledger_spent() said at its end. */
void ledger_divide(const Ledger *ledger, const int64_t spent_ns[PART_CLIENT], double duration_s,
                   double time_s[PARTS]);

/* Fills in the time budget and the "All" rows of a report whose connections are complete. */
void ledger_finish(const Ledger *ledger, Report *report);
