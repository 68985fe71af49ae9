/* Asks X servers for their extension codes. */
#include "capture/extensions.h"

#include <string.h>

#include "common/cli.h"

typedef struct {
	uint16_t port;
	char name[UINT8_MAX + 1];
	xcb_query_extension_cookie_t cookie;
	xcb_query_extension_reply_t reply;
} Extension;

/* The queries go in one batch, so that they cost one round trip. */
static void
query_extensions(xcb_connection_t *connection, uint16_t port, GArray *extensions)
{
	g_autofree xcb_list_extensions_reply_t *list =
		xcb_list_extensions_reply(connection, xcb_list_extensions(connection), NULL);
	unsigned first = extensions->len;

	if (!list)
		return;
	for (xcb_str_iterator_t names = xcb_list_extensions_names_iterator(list); names.rem;
	     xcb_str_next(&names)) {
		Extension extension = { .port = port };
		int length = xcb_str_name_length(names.data);

		memcpy(extension.name, xcb_str_name(names.data), length);
		extension.cookie = xcb_query_extension(connection, length, extension.name);
		g_array_append_val(extensions, extension);
	}
	for (unsigned i = first; i < extensions->len; i++) {
		Extension *extension = &g_array_index(extensions, Extension, i);
		g_autofree xcb_query_extension_reply_t *reply =
			xcb_query_extension_reply(connection, extension->cookie, NULL);

		if (reply)
			extension->reply = *reply;
	}
}

GArray *
extensions_query(xcb_connection_t *connection, uint16_t port)
{
	GArray *extensions = g_array_new(false, false, sizeof(Extension));

	query_extensions(connection, port, extensions);
	return extensions;
}

static bool
ask(const char *display, GArray *extensions, GError **error)
{
	g_autofree char *host = NULL;
	xcb_connection_t *connection;
	int number;
	bool answered;

	if (!*display || !xcb_parse_display(display, &host, &number, NULL))
		return fail(error, "\"%s\" is not a display name, such as :0 or localhost:10",
		            display);
	connection = xcb_connect(display, NULL);
	query_extensions(connection, X_TCP_PORT + number, extensions);
	answered = !xcb_connection_has_error(connection);
	xcb_disconnect(connection);
	if (!answered)
		return fail(
			error,
			"cannot connect to display %s; check its name, and that XAUTHORITY holds "
			"its cookie",
			display);
	return true;
}

GArray *
extensions_ask(char **displays, GError **error)
{
	g_autoptr(GArray) extensions = g_array_new(false, false, sizeof(Extension));

	for (char **display = displays; display && *display; display++) {
		if (!ask(*display, extensions, error))
			return NULL;
	}
	return g_steal_pointer(&extensions);
}

void
extensions_assume(const GArray *extensions, Recorder *recorder)
{
	for (unsigned i = 0; i < extensions->len; i++) {
		const Extension *extension = &g_array_index(extensions, Extension, i);
		const xcb_query_extension_reply_t *reply = &extension->reply;

		if (reply->present)
			recorder_assume_extension(recorder, extension->port, extension->name,
			                          reply->major_opcode, reply->first_event,
			                          reply->first_error);
	}
}
