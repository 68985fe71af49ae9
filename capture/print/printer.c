/* xcap --print: the sink that writes every field of every message. */
#include "capture/print/printer.h"

#include <errno.h>
#include <unistd.h>

#include "capture/print/line.h"
#include "common/cli.h"

/* How much of one message is kept. The first holds any request, the second a screenshot at 8K. */
enum {
	MAX_BYTES = 16 << 20,
	MAX_FULL_BYTES = 256 << 20,
};

struct Printer {
	const PrintOptions *options;
	const char *label;
	PrintOutput output;
	int64_t start_ns;
	bool started, paused, failure_told;
};

static const X11Layout no_layout;

static void
print_line(Printer *printer, const RecorderClient *client, PrintLine *line, bool admitted)
{
	if (!printer->started)
		printer->start_ns = line->time_ns;
	printer->started = true;
	if (!admitted || printer->paused || printer->output.failure ||
	    !print_filter_admits_connection(printer->options->filter, client->id))
		return;
	line->time_ns -= printer->start_ns;
	line->connection = client->id;
	line->server = client->server;
	(printer->options->json ? print_json_line : print_text_line)(&printer->output, line);
	print_spill(&printer->output);
}

static void
on_message(void *data, const RecorderClient *client, const X11Message *message)
{
	Printer *printer = data;
	PrintLine line = {
		.time_ns = message->time_ns,
		.to_server = message->kind == X11_MESSAGE_REQUEST,
		.kind = trace_message_kind_names[message->kind],
		.name = message->type->name,
		.request = message->request ? message->request->name : NULL,
		.x_seq = message->flags & X11_MESSAGE_UNNUMBERED ? -1 : (int64_t)message->x_seq,
		.sent = message->flags & X11_MESSAGE_SENT,
		.inferred = message->flags & X11_MESSAGE_INFERRED,
		.length = message->length,
		.layout = x11_message_layout(message),
		.bytes = message->bytes,
		.size = message->size,
	};

	print_line(printer, client, &line,
	           print_filter_admits(printer->options->filter, message->type, message->request));
}

static void
on_setup(void *data, const RecorderClient *client, const X11Setup *setup)
{
	Printer *printer = data;
	const X11Type *type = x11_table_get(&x11_setups, setup->server ? setup->server->status
	                                                               : X11_SETUP_REQUEST);
	PrintLine line = {
		.time_ns = setup->time_ns,
		.to_server = !setup->server,
		.kind = "setup",
		.name = type->name,
		.x_seq = -1,
		.length = setup->length,
		.layout = &type->layout,
		.bytes = setup->bytes,
		.size = setup->length,
	};

	print_line(printer, client, &line,
	           print_filter_admits(printer->options->filter, type, NULL));
}

/* Any message may have been in it, so no filter by name leaves it out. */
static void
on_gap(void *data, const RecorderClient *client, X11Direction direction, int64_t time_ns,
       uint64_t length, bool lost)
{
	PrintLine line = {
		.time_ns = time_ns,
		.to_server = direction == X11_TO_SERVER,
		.kind = lost ? "hole" : "undecoded",
		.x_seq = -1,
		.length = length,
		.layout = &no_layout,
	};

	print_line(data, client, &line, true);
}

Printer *
printer_new(const PrintOptions *options, int fd, const char *label, Recorder *recorder)
{
	Printer *printer = g_new(Printer, 1);
	RecorderSink sink = {
		.max_bytes = options->full ? MAX_FULL_BYTES : MAX_BYTES,
		.setup = on_setup,
		.message = on_message,
		.gap = on_gap,
		.data = printer,
	};

	*printer = (Printer){
		.options = options,
		.label = label,
		.output = { .text = out_new(), .fd = fd, .full = options->full },
	};
	recorder_add_sink(recorder, sink);
	return printer;
}

void
printer_flush(Printer *printer)
{
	int failure;

	print_flush(&printer->output);
	failure = printer->output.failure;
	/* A reader such as head(1) may leave without a complaint from us. */
	if (failure && failure != EPIPE && !printer->failure_told)
		cli_say("cannot write %s: %s", printer->label, g_strerror(failure));
	printer->failure_told = failure;
}

bool
printer_failed(const Printer *printer)
{
	return printer->output.failure;
}

void
printer_pause(Printer *printer, bool paused)
{
	printer->paused = paused;
}

bool
printer_finish(Printer *printer)
{
	bool failed;

	printer_flush(printer);
	failed = printer_failed(printer);
	close(printer->output.fd);
	g_string_free(printer->output.text, true);
	g_free(printer);
	return !failed;
}
