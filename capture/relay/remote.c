/* Makes a local connection behave as one across a network. */
#include "capture/relay/remote.h"

#include <xcb/xproto.h>

#include "protocol/x11/wire/framer.h"

enum {
	NO_SUCH_MINOR = UINT8_MAX,
};

/* What Xorg answers a remote client, from the dispatch functions of Xext/shm.c, dri2ext.c and
 * dri3_request.c; a lease fails when its descriptor is to be sent. The first row to match decides.
 */
static const struct {
	const char *prefix;
	uint8_t error;
} refusals[] = {
	{ "MIT-SHM:QueryVersion", 0 }, { "MIT-SHM:", XCB_REQUEST },
	{ "DRI2:QueryVersion", 0 },    { "DRI2:", XCB_REQUEST },
	{ "DRI3:", XCB_MATCH },        { "RANDR:CreateLease", XCB_ALLOC },
};

struct Remote {
	X11Context context;
	X11Codes codes;
	X11Framer *framer;
	uint64_t passed[X11_DIRECTIONS]; /* the offset of the first byte not yet given back */
	GByteArray *held[X11_DIRECTIONS];

	/* Of the present call. */
	RemoteBytes bytes;
	GByteArray *joined, *altered; /* or NULL */
};

static uint8_t
refusal_of(const X11Type *request)
{
	for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++)
		if (*request->name == *refusals[i].prefix &&
		    g_str_has_prefix(request->name, refusals[i].prefix))
			return refusals[i].error;
	return 0;
}

static void
on_head(void *data, const X11Message *message)
{
	Remote *remote = data;
	bool is_request = message->kind == X11_MESSAGE_REQUEST;
	const X11Type *request = is_request ? message->type : message->request;
	uint8_t error =
		request && message->opcode >> 8 >= X11_FIRST_MAJOR ? refusal_of(request) : 0;
	uint8_t *head;

	if (!error)
		return;
	if (!remote->altered)
		remote->altered = g_byte_array_append(g_byte_array_new(), remote->bytes.to_send,
		                                      remote->bytes.length);
	head = remote->altered->data + (message->end_offset - message->length -
	                                remote->passed[is_request ? X11_TO_SERVER : X11_TO_CLIENT]);
	if (is_request) {
		head[1] = NO_SUCH_MINOR;
	} else if (head[1] == XCB_REQUEST) {
		head[1] = error;
		head[offsetof(xcb_generic_error_t, minor_code) + !message->bytes.little_endian] =
			message->opcode & 0xff;
	}
}

Remote *
remote_new(void)
{
	static const X11Sink sink = { .head = on_head };
	Remote *remote = g_new0(Remote, 1);

	x11_context_init(&remote->context, false);
	remote->framer = x11_framer_new(&remote->context, &remote->codes, &sink, remote);
	return remote;
}

static void
end_call(Remote *remote)
{
	g_clear_pointer(&remote->joined, g_byte_array_unref);
	g_clear_pointer(&remote->altered, g_byte_array_unref);
}

void
remote_free(Remote *remote)
{
	if (!remote)
		return;
	end_call(remote);
	for (int i = 0; i < X11_DIRECTIONS; i++)
		g_clear_pointer(&remote->held[i], g_byte_array_unref);
	x11_framer_free(remote->framer);
	x11_context_clear(&remote->context);
	g_free(remote);
}

RemoteBytes
remote_filter(Remote *remote, X11Direction direction, const uint8_t *bytes, size_t length)
{
	RemoteBytes *all = &remote->bytes;
	size_t partial;

	end_call(remote);
	*all = (RemoteBytes){ bytes, bytes, length };
	if (remote->held[direction]) {
		remote->joined = g_byte_array_append(g_steal_pointer(&remote->held[direction]),
		                                     bytes, length);
		*all = (RemoteBytes){ remote->joined->data, remote->joined->data,
			              remote->joined->len };
	}
	x11_framer_feed(remote->framer, direction, 0, bytes, length);

	partial = x11_framer_partial_head(remote->framer, direction);
	all->length -= partial;
	remote->passed[direction] += all->length;
	if (partial > 0)
		remote->held[direction] = g_byte_array_append(g_byte_array_new(),
		                                              all->to_send + all->length, partial);
	if (remote->altered)
		all->to_send = remote->altered->data;
	if (direction == X11_TO_CLIENT)
		all->to_record = all->to_send;
	return *all;
}
