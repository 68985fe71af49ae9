/* Keeps a server's model up to date from one connection's messages. */
#include "capture/recorder/model_feed.h"

enum {
	MAX_ATOM_QUERIES = 1 << 12,
};

/* The request has one of the atom and its name, and the reply has the other. */
typedef struct {
	uint64_t x_seq;
	uint32_t atom;
	char *name;
} AtomQuery;

static void
drop_first(ModelFeed *feed)
{
	g_free(ring_at(&feed->atom_queries, AtomQuery, 0)->name);
	ring_drop_first(&feed->atom_queries);
}

void
model_feed_clear(ModelFeed *feed)
{
	while (feed->atom_queries.count > 0)
		drop_first(feed);
	ring_clear(&feed->atom_queries);
}

/* `wanted` is as in a meaning. */
static uint32_t
field_value(const X11Message *message, const char *wanted)
{
	g_auto(GStrv) names = g_strsplit(wanted ? wanted : "", " ", -1);

	for (char **name = names; *name; name++) {
		const X11Field *field = x11_layout_find(x11_message_layout(message), *name);

		if (field)
			return x11_field_read(field, message->bytes, field->offset);
	}
	return 0;
}

static AtomQuery
read_atom_query(const X11Message *message)
{
	Slice name = x11_message_text(message);

	return (AtomQuery){ message->x_seq, field_value(message, "atom"),
		            g_strndup((const char *)name.bytes, name.length) };
}

static void
take_atom_reply(ModelFeed *feed, X11Server *server, const X11Message *reply)
{
	for (; feed->atom_queries.count > 0; drop_first(feed)) {
		const AtomQuery *query = ring_at(&feed->atom_queries, AtomQuery, 0);

		if (query->x_seq > reply->x_seq)
			break;
		if (query->x_seq == reply->x_seq) {
			AtomQuery answer = read_atom_query(reply);

			if (query->atom | answer.atom)
				x11_server_name_atom(server, query->atom | answer.atom,
				                     query->name ?: answer.name);
			g_free(answer.name);
		}
	}
}

void
model_feed_message(ModelFeed *feed, X11Server *server, uint32_t client, const X11Message *message)
{
	const X11Meaning *meaning = message->meaning;
	bool is_request = message->kind == X11_MESSAGE_REQUEST;

	if (meaning->text != X11_TEXT_ATOM) {
		if (is_request && meaning->role >= X11_ROLE_CREATE && !message->type->has_reply)
			x11_server_request(server, client, meaning,
			                   field_value(message, meaning->subject),
			                   field_value(message, meaning->other));
	} else if (message->flags & X11_MESSAGE_UNNUMBERED) {
		return;
	} else if (is_request) {
		if (feed->atom_queries.count == MAX_ATOM_QUERIES)
			drop_first(feed);
		*ring_push(&feed->atom_queries, AtomQuery) = read_atom_query(message);
	} else {
		take_atom_reply(feed, server, message);
	}
}
