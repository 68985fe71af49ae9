/* Accounts for a connection's waits: where each one's time went, and to whom it is charged. */
#include "analyse/pass/client.h"

/* A client that stays silent for so long after its answer has stopped waiting. */
#define SETTLING_TIME SECOND

static void
count_site(Pass *pass, const Wait *wait, bool counted, int64_t length_ns)
{
	ReportSite *site = g_hash_table_lookup(pass->sites, GUINT_TO_POINTER(wait->stack_id));

	if (!site) {
		site = g_new(ReportSite, 1);
		*site = (ReportSite){ .stack_id = wait->stack_id, .request = wait->request };
		g_hash_table_insert(pass->sites, GUINT_TO_POINTER(wait->stack_id), site);
	}
	site->round_trips += counted;
	site->wait_s += seconds(length_ns);
}

static void
count_round_trip(Pass *pass, Client *client, const Exchange *exchange, bool counted)
{
	const Wait *wait = &exchange->wait;
	int64_t length_ns =
		ledger_add(&pass->ledger, &pass->ledger.block_reply, wait->begin_ns, wait->end_ns);

	client->block_reply_ns += length_ns;
	client->row.round_trips += counted;
	client->latency_sum_s += seconds(exchange->crossing.latency_ns);
	client->latencies++;
	pass->milestones.now.round_trips++;
	if (exchange->query.entry) {
		exchange->query.entry->traffic.round_trips += counted;
		exchange->query.entry->traffic.wait_s += seconds(length_ns);
	}
	if (wait->stack_id && (counted || length_ns))
		count_site(pass, wait, counted, length_ns);
}

/* Whether the client learnt anything that a timer's routine would not. */
static bool
is_news(const Exchange *exchange)
{
	Role role = exchange->query.entry ? exchange->query.entry->role : ROLE_NONE;

	return !exchange->repeat && role != ROLE_SYNC && role != ROLE_POLL;
}

void
client_leave_answered(Pass *pass, Client *client)
{
	if (client->answered_link.data)
		g_queue_unlink(&pass->answered, &client->answered_link);
	client->answered_link.data = NULL;
}

/* At the server's end, every answer leaves before the next request comes. Only what that request
 * acknowledges shows whether the client had waited for it. */
static bool
crossed_unread(const Client *client, int64_t delay_ns)
{
	return delay_ns < 2 * path_unseen_ns(&client->path) &&
	       client->directions[TRACE_TO_CLIENT].stream.acked <= client->unprompted;
}

/* Returns what is left of the wait after its first answer's crossing. */
static int64_t
spend_wait(Pass *pass, const Client *client, const Exchange *exchange, Crossing unseen)
{
	const Wait *wait = &exchange->wait;
	const Crossing *seen = &exchange->crossing;
	/* Once the client stops reading, it is the server that waits. */
	int64_t end_ns = MIN(wait->end_ns, client->unread_ns ?: INT64_MAX);
	int64_t server_ns = MAX(end_ns - wait->begin_ns - seen->transfer_ns - seen->latency_ns, 0);

	if (wait->kind == WAIT_EVENT) {
		end_ns = wait->end_ns + unseen.transfer_ns + unseen.latency_ns;
		ledger_spend(&pass->ledger, wait->begin_ns,
		             (int64_t[PART_CLIENT]){ [PART_EVENT_WAIT] = end_ns - wait->begin_ns });
		return server_ns;
	}
	ledger_spend(&pass->ledger, wait->begin_ns,
	             (int64_t[PART_CLIENT]){ seen->transfer_ns, seen->latency_ns, server_ns });
	if (unseen.latency_ns)
		ledger_spend(&pass->ledger, wait->end_ns,
		             (int64_t[PART_CLIENT]){ unseen.transfer_ns, unseen.latency_ns });
	return server_ns;
}

void
client_settle(Pass *pass, Client *client, int64_t time_ns)
{
	int64_t delay_ns = time_ns - client->waits.exchange.wait.end_ns;
	/* Seen from the server's end, a wait lasts while its answer and the next request cross. */
	Crossing unseen = path_unseen(&client->path, delay_ns);
	int64_t unseen_ns = unseen.transfer_ns + unseen.latency_ns;
	int64_t rtt_ns = client->waits.exchange.crossing.latency_ns + unseen.latency_ns;
	Exchange *exchange = waits_settle(&client->waits, delay_ns - unseen_ns, rtt_ns,
	                                  client->connection->watched);

	client_leave_answered(pass, client);
	if (!exchange || crossed_unread(client, delay_ns))
		return;

	Wait *wait = &exchange->wait;
	int64_t server_ns = spend_wait(pass, client, exchange, unseen);
	bool counted = ledger_covers(&pass->ledger, wait->end_ns);

	wait->connection = client->connection;
	wait->end_ns += unseen_ns;
	exchange->crossing.latency_ns = rtt_ns;
	if (wait->kind == WAIT_EVENT)
		pass->report->event_waits += counted;
	else
		count_round_trip(pass, client, exchange, counted);
	if (counted)
		evidence_wait(&pass->evidence, &client->conduct, exchange,
		              MAX(server_ns - exchange->delivered_ns, 0));
	pass->milestones.burst.waits += is_news(exchange);
	client->free_ns = client->waits.waited_until_ns = wait->end_ns;
	client->waited = true;
	if (pass->observer.wait)
		pass->observer.wait(pass->observer.data, wait);
}

void
clients_settle_stale(Pass *pass, int64_t time_ns)
{
	for (GList *link; (link = pass->answered.head);) {
		Client *client = link->data;

		if (time_ns - client->waits.exchange.wait.end_ns < SETTLING_TIME)
			break;
		client_settle(pass, client, client->finished_ns ?: time_ns);
	}
}

/* Divides the time until a wait's first answer, and learns the path from it. */
static void
time_first_answer(Pass *pass, Client *client, Exchange *exchange)
{
	/* The answer may have begun in an earlier packet, and its request before the last. */
	bool direct = client->first.packets == client->waits.packets &&
	              exchange->wait.begin_ns == client->waits.sent_ns;
	int64_t length_ns = MAX(exchange->wait.end_ns - exchange->wait.begin_ns, 0);
	int64_t delay_ns = direct ? CLAMP(client->first.delay_ns, 0, length_ns) : length_ns;

	exchange->crossing = path_crossing(&client->path, delay_ns, client->first.length);

	int64_t moved_ns =
		direct ? path_answered(&client->path, delay_ns, client->first.length) : 0;

	if (G_LIKELY(!moved_ns))
		return;
	client->latency_sum_s -= seconds(moved_ns);
	replay_delay(pass->replay, client->chain, moved_ns);
	if (ledger_covers(&pass->ledger, client->begin_ns))
		pass->ledger.latency_to_server_ns += moved_ns;
}

void
client_answered(Pass *pass, Client *client, WaitsEffect effect)
{
	Exchange *exchange = &client->waits.exchange;

	if (effect == WAITS_UNAWAITED)
		return;
	if (effect == WAITS_STARTED)
		time_first_answer(pass, client, exchange);
	exchange->delivered_ns = client->delivered_ns;
	replay_answer(pass->replay, client->chain, exchange->wait.end_ns);
	if (ledger_covers(&pass->ledger, exchange->wait.end_ns))
		replay_count(pass->replay, client->chain, TRACE_TO_CLIENT);
	pass->milestones.now.time_ns = exchange->wait.end_ns;

	client_leave_answered(pass, client);
	if (!client->waits.count) {
		client->answered_link.data = client;
		g_queue_push_tail_link(&pass->answered, &client->answered_link);
	}
}
