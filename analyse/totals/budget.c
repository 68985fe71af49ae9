/* Divides the time of the trace among transfer, latency, the server, events and the client. */
#include "analyse/totals/budget.h"

#include "common/units.h"

void
time_budget_clear(TimeBudget *budget)
{
	for (int part = 0; part < PART_CLIENT; part++)
		cover_clear(&budget->parts[part]);
}

/* Spends the time from `begin_ns` on each part in turn, for the length given. */
static void
spend(TimeBudget *budget, int64_t begin_ns, const int64_t lengths_ns[PART_CLIENT])
{
	int64_t end_ns = begin_ns;

	for (int part = 0; part < PART_CLIENT; part++) {
		end_ns += lengths_ns[part];
		if (end_ns > begin_ns)
			time_range_cover(budget->range, &budget->parts[part], begin_ns, end_ns);
	}
}

void
time_budget_step(TimeBudget *budget, const Step *step)
{
	bool to_server = step->kind != STEP_DELIVERY;

	if (step->kind == STEP_WRITE && step->write.connecting_ns) {
		const Write *write = &step->write;

		spend(budget, write->opened_ns,
		      (int64_t[PART_CLIENT]){ write->repairing_ns,
		                              write->connecting_ns - write->repairing_ns });
	}
	/* A Unix socket has no rate: a writer waits there only for its reader. */
	spend(budget, step->held_from_ns,
	      (int64_t[PART_CLIENT]){ [PART_TRANSFER] = path_is_socket(step->path)
	                                                        ? 0
	                                                        : step->held_ns - step->unread_ns,
	                              [PART_SERVER] = to_server ? step->unread_ns : 0 });
}

void
time_budget_wait(TimeBudget *budget, const GraphWait *wait)
{
	int64_t begin_ns = wait->wait.begin_ns, length_ns = wait->wait.end_ns - begin_ns;

	if (wait->wait.kind == WAIT_EVENT) {
		spend(budget, begin_ns, (int64_t[PART_CLIENT]){ [PART_EVENT_WAIT] = length_ns });
		return;
	}

	/* Seen from the server's end, a wait goes on while its answer and the next request cross.
	 */
	int64_t unseen_ns = MIN(wait->unseen_ns, length_ns), seen_ns = length_ns - unseen_ns;
	int64_t way_back_ns = MIN(path_unseen_ns(wait->path), unseen_ns);
	int64_t latency_ns = MIN(wait->latency_ns, seen_ns);
	int64_t transfer_ns = MIN(wait->transfer_ns, seen_ns - latency_ns);
	/* Once the client stops reading, it is the server that waits. */
	int64_t server_ns = MIN(seen_ns - latency_ns - transfer_ns,
	                        wait->unread_ns ? wait->server_ns : INT64_MAX);

	spend(budget, begin_ns, (int64_t[PART_CLIENT]){ transfer_ns, latency_ns, server_ns });
	if (unseen_ns)
		spend(budget, begin_ns + seen_ns,
		      (int64_t[PART_CLIENT]){ unseen_ns - way_back_ns, way_back_ns });
}

TimeSpent
time_budget_spent(const TimeBudget *budget)
{
	TimeSpent spent;

	for (int part = 0; part < PART_CLIENT; part++)
		spent.totals_ns[part] = budget->parts[part].total_ns;
	return spent;
}

void
time_spent_divide(TimeSpent spent, double duration_s, double time_s[PARTS])
{
	double spent_s = 0;

	for (int part = 0; part < PART_CLIENT; part++) {
		double total_s = CLAMP(seconds(spent.totals_ns[part]), spent_s, duration_s);

		time_s[part] = total_s - spent_s;
		spent_s = total_s;
	}
	time_s[PART_CLIENT] = duration_s - spent_s;
}
