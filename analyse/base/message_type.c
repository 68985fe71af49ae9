/* What each name in a trace means, and where its messages keep the fields that matter. */
#include "analyse/base/message_type.h"

static int
find_argument(const TraceName *name, const char *wanted)
{
	return x11_meaning_find_field(wanted, name->args.names, name->args.count);
}

const MessageType *
message_types_add(MessageTypes *types, const TraceName *name)
{
	static const X11Meaning of_errors;
	const X11Meaning *meaning = name->kind == TRACE_NAME_ERROR ? &of_errors
	                            : name->kind == TRACE_NAME_EVENT
	                                    ? x11_event_meaning(name->text)
	                                    : x11_request_meaning(name->text);
	MessageType *type = g_new(MessageType, 1);

	*type = (MessageType){
		.name = name,
		.meaning = meaning,
		.role = meaning->role,
		.subject = find_argument(name, meaning->subject),
		.other = find_argument(name, meaning->other),
		.width = find_argument(name, "width src_width"),
		.height = find_argument(name, "height src_height"),
		.off_screen = meaning->role == X11_ROLE_CREATE
		                      ? meaning->creates != X11_RESOURCE_CHILD
		                      : meaning->role == X11_ROLE_FREE &&
		                                find_argument(name, "window") < 0,
	};
	if (name->id >= types->count) {
		unsigned count = 2 * name->id + 64;

		types->by_id = g_renew(MessageType *, types->by_id, count);
		while (types->count < count)
			types->by_id[types->count++] = NULL;
	}
	return types->by_id[name->id] = type;
}

void
message_types_clear(MessageTypes *types)
{
	for (unsigned i = 0; i < types->count; i++)
		g_free(types->by_id[i]);
	g_free(types->by_id);
}
