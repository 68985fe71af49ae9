/* Takes a connection's messages: counts them, and acts on those that have a role. */
#include "analyse/base/glossary.h"
#include "analyse/pass/client.h"

enum {
	SMALLEST_BULK = 256,
};

static void
take_drawing(Pass *pass, Client *client, const TraceMessage *request, const Entry *entry)
{
	Milestones *milestones = &pass->milestones;
	bool joined_late = !client->connection->server.root ||
	                   client->connection->flags & TRACE_CONNECTION_CONTINUED;

	/* Without the windows' making in the trace, any drawing may be on the screen. */
	if (!joined_late &&
	    !screen_surface(&pass->screen, client->connection, argument(request, entry->subject)))
		return;
	responsiveness_draw(ledger_covers(&pass->ledger, request->time_ns) ? &pass->responsiveness
	                                                                   : NULL,
	                    &client->cadence, request->time_ns, client->blocked_ns);
	client->blocked_ns = 0;
	if (!milestones->moments[MILESTONE_MAPPED].time_ns)
		return;
	milestones_reach(milestones, MILESTONE_PAINTED);
	milestones->burst.draws++;
	milestones->burst.area += (uint64_t)(uint16_t)argument(request, entry->width) *
	                          (uint16_t)argument(request, entry->height);
}

static void
take_role(Pass *pass, Client *client, const TraceMessage *request, const Entry *entry)
{
	switch (entry->role) {
	case ROLE_DRAW:
		take_drawing(pass, client, request, entry);
		break;
	case ROLE_CREATE_WINDOW:
	case ROLE_CREATE_PICTURE:
	case ROLE_DESTROY:
		screen_update(&pass->screen, client->connection, request, entry);
		break;
	case ROLE_MAP:
		if (screen_surface(&pass->screen, client->connection,
		                   argument(request, entry->subject)) == SURFACE_TOP_LEVEL)
			milestones_map(&pass->milestones);
		break;
	case ROLE_GRAB:
	case ROLE_UNGRAB:
	case ROLE_CREATE_COLORMAP:
		evidence_request(&pass->evidence, &client->conduct, client->connection, request,
		                 entry);
		break;
	default:
		break;
	}
}

static void
take_request(Pass *pass, Client *client, const TraceMessage *request, Entry *entry)
{
	Glossary *glossary = pass->report->glossary;

	if (request->name->kind != TRACE_NAME_REQUEST) {
		Query *query = waits_query(&client->waits, request, entry);

		query->label = request->text
		                       ? glossary_keep(glossary, request->text)
		                       : glossary_atom(glossary, argument(request, entry->other));
		if (entry->role == ROLE_ATOM_NAME)
			query->subject = argument(request, entry->other);
	} else if (entry->role && entry->role != ROLE_PREPARE) {
		replay_engage(client->chain);
		take_role(pass, client, request, entry);
	}
	waits_request(&client->waits, request, entry);
}

/* Takes what the client would find in its queue of events. */
static void
take_unasked(Pass *pass, Client *client, const TraceMessage *message, const Entry *entry)
{
	int64_t crossing_ns = client->path.least_ns + path_request_backlog_ns(&client->path);

	if (entry->role == ROLE_PRESS) {
		responsiveness_press(&client->cadence, message->time_ns);
		if (pass->milestones.moments[MILESTONE_PAINTED].time_ns)
			milestones_end(&pass->milestones);
	}
	if (!client->finished_ns)
		client_answered(pass, client,
		                waits_event(&client->waits, message, entry, crossing_ns));
}

static void
take_answer(Pass *pass, Client *client, const TraceMessage *answer, Query *query)
{
	Glossary *glossary = pass->report->glossary;
	Entry *entry = query->entry;

	if (!query->answered && ledger_covers(&pass->ledger, answer->time_ns)) {
		if (!entry->latency)
			entry->latency = g_new0(Histogram, 1);
		histogram_add(entry->latency, answer->time_ns - query->sent_ns);
	}
	if (answer->kind == TRACE_REPLY && entry->role == ROLE_INTERN_ATOM)
		glossary_define_atom(glossary, argument(answer, 0), query->label);
	if (answer->kind == TRACE_REPLY && entry->role == ROLE_ATOM_NAME) {
		query->label = glossary_keep(glossary, answer->text);
		glossary_define_atom(glossary, query->subject, query->label);
	}
	client_answered(pass, client, waits_answer(&client->waits, answer, query));
}

static void
take_response(Pass *pass, Client *client, const TraceMessage *message, const Entry *entry)
{
	Query *query = message->kind == TRACE_EVENT ? NULL : waits_match(&client->waits, message);

	if (query)
		take_answer(pass, client, message, query);
	else if (message->kind != TRACE_REPLY)
		take_unasked(pass, client, message, entry);
}

/* Something has crossed whole. Returns whether it falls within the range. */
static inline bool
end_message(Pass *pass, Client *client, TraceDirection way, int64_t time_ns)
{
	bool counted = ledger_covers(&pass->ledger, time_ns);

	if (client->uncounted[way] || time_ns > client->end_ns) {
		client->uncounted[way] = false;
		client->end_ns = MAX(client->end_ns, time_ns);
		pass->end_ns = MAX(pass->end_ns, time_ns);
		if (counted)
			replay_count(pass->replay, client->chain, way);
	}
	return counted;
}

void
client_message(Pass *pass, Client *client, const TraceMessage *message)
{
	Entry *entry = catalogue_find(&pass->catalogue, message->name);
	TraceDirection way = trace_message_direction(message);
	Direction *direction = &client->directions[way];

	if (end_message(pass, client, way, message->time_ns)) {
		if (message->kind == TRACE_REPLY) {
			entry->traffic.replies++;
			entry->traffic.reply_bytes += message->length;
		} else {
			entry->traffic.count++;
			entry->traffic.bytes += message->length;
		}
		if (message->length >= SMALLEST_BULK && message->kind <= TRACE_REPLY)
			evidence_bulk(&pass->evidence, entry, message, direction->unsent_ns);
		if (G_UNLIKELY(message->flags)) {
			pass->doubts.inferred += !!(message->flags & TRACE_MESSAGE_INFERRED);
			pass->doubts.unnumbered += !!(message->flags & TRACE_MESSAGE_UNNUMBERED);
			pass->doubts.unpaired += message->kind == TRACE_REPLY &&
			                         message->flags & TRACE_MESSAGE_UNNUMBERED;
		}
	}
	direction->unsent_ns = 0;
	stream_frame(&direction->stream, message->end_offset);

	if (G_UNLIKELY(message->flags & TRACE_MESSAGE_UNNUMBERED))
		return;
	if (message->kind == TRACE_REQUEST)
		take_request(pass, client, message, entry);
	else
		take_response(pass, client, message, entry);
}

void
client_setup(Pass *pass, Client *client, const TraceRecord *record)
{
	TraceDirection way = record->extent.direction;

	if (!record->extent.length)
		return;
	stream_frame(&client->directions[way].stream, record->extent.length);
	client->directions[way].unsent_ns = 0;
	end_message(pass, client, way, record->time_ns);
	if (way == TRACE_TO_SERVER)
		return;
	client_answered(pass, client, waits_setup(&client->waits, record->time_ns));
	if (client->connection->server.status != TRACE_SETUP_ACCEPTED) {
		pass->doubts.refused++;
	} else if (!pass->milestones.moments[MILESTONE_CONNECTED].time_ns) {
		milestones_reach(&pass->milestones, MILESTONE_CONNECTED);
		pass->milestones.moments[MILESTONE_CONNECTED].round_trips++;
	}
}
