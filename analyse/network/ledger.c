/* Adds up, over all connections and within the range, the time spent in each way. */
#include "analyse/network/ledger.h"

#include <math.h>

#include "analyse/base/units.h"

void
ledger_clear(Ledger *ledger)
{
	for (int part = 0; part < PART_CLIENT; part++)
		cover_clear(&ledger->parts[part]);
	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++) {
		cover_clear(&ledger->block_send[direction]);
		cover_clear(&ledger->window_closed[direction]);
	}
	cover_clear(&ledger->block_reply);
}

void
ledger_spend(Ledger *ledger, int64_t begin_ns, const int64_t lengths_ns[PART_CLIENT])
{
	int64_t end_ns = begin_ns;

	for (int part = 0; part < PART_CLIENT; part++) {
		end_ns += lengths_ns[part];
		ledger_add(ledger, &ledger->parts[part], begin_ns, end_ns);
	}
}

static void
finish_direction(const Ledger *ledger, Report *report, TraceDirection direction)
{
	ReportDirection *all = &report->all.directions[direction];
	bool known = true;

	for (unsigned i = 0; i < report->connections->len; i++) {
		const ReportDirection *one =
			&g_array_index(report->connections, ReportConnection, i)
				 .directions[direction];

		all->packets += one->packets;
		all->bytes += one->bytes;
		all->retransmissions += one->retransmissions;
		known &= !isnan(one->window_closed_s);
	}
	all->block_send_s = seconds(ledger->block_send[direction].total_ns);
	all->window_closed_s = known ? seconds(ledger->window_closed[direction].total_ns) : NAN;
	all->congested_s = all->block_send_s - all->window_closed_s;
	all->idle_s = MAX(report->duration_s - all->block_send_s, 0);
	report->all.total_network_delay_s += all->block_send_s;
}

void
ledger_spent(const Ledger *ledger, int64_t spent_ns[PART_CLIENT])
{
	for (int part = 0; part < PART_CLIENT; part++)
		spent_ns[part] = ledger->parts[part].total_ns;
}

void
ledger_divide(const Ledger *ledger, const int64_t spent_ns[PART_CLIENT], double duration_s,
              double time_s[PARTS])
{
	double spent_s = 0;

	for (int part = 0; part < PART_CLIENT; part++) {
		double total_s = CLAMP(seconds(spent_ns[part]), spent_s, duration_s);

		time_s[part] = total_s - spent_s;
		spent_s = total_s;
	}
	time_s[PART_CLIENT] = duration_s - spent_s;

	double moved_s = MIN(seconds(ledger->latency_to_server_ns), time_s[PART_LATENCY]);

	time_s[PART_LATENCY] -= moved_s;
	time_s[PART_SERVER] += moved_s;
}

void
ledger_finish(const Ledger *ledger, Report *report)
{
	int64_t spent_ns[PART_CLIENT];

	ledger_spent(ledger, spent_ns);
	ledger_divide(ledger, spent_ns, report->duration_s, report->time_s);
	report->all.begin_s = report->begin_s;
	report->all.end_s = report->begin_s + report->duration_s;
	report->all.round_trips = report->round_trips;
	report->all.block_reply_s = seconds(ledger->block_reply.total_ns);
	report->all.total_network_delay_s = report->all.block_reply_s;
	finish_direction(ledger, report, TRACE_TO_SERVER);
	finish_direction(ledger, report, TRACE_TO_CLIENT);
}
