/* Made-up traces of any size, written by the real trace writer. */
#include "tests/netplot/sample.h"

#include <glib/gstdio.h>

#include "protocol/trace/writer.h"

typedef struct {
	TraceConnection *connection;
	uint64_t offsets[TRACE_DIRECTIONS], x_seq;
} Client;

typedef struct {
	Sample sample;
	TraceWriter *writer;
	GRand *random;
	int64_t time_ns;
	const TraceName *draw, *intern, *property, *error;
} Author;

static void
send_packet(Author *author, Client *client, TraceDirection direction, uint32_t length,
            unsigned flags)
{
	TracePacket packet = {
		.time_ns = author->time_ns,
		.offset = client->offsets[direction] - (flags ? length : 0),
		.ack = client->offsets[!direction],
		.length = length,
		.window = 65536 + 128 * g_rand_int_range(author->random, 0, 4),
		.direction = direction,
		.flags = flags | TRACE_PACKET_ACK | TRACE_PACKET_WINDOW | TRACE_PACKET_PSH,
	};

	trace_writer_packet(author->writer, client->connection, &packet);
}

static void
send_message(Author *author, Client *client, TraceMessage message)
{
	message.time_ns = author->time_ns;
	message.x_seq = client->x_seq += message.kind == TRACE_REQUEST;
	message.end_offset = client->offsets[trace_message_direction(&message)] += message.length;
	message.text_length = message.text ? strlen(message.text) : 0;
	message.n_args = author->sample.brief ? 0 : trace_message_args(&message)->count;
	for (unsigned i = 0; i < message.n_args; i++)
		message.args[i] = (i ? 0 : 0x400000) + g_rand_int_range(author->random, 1, 2000);
	trace_writer_message(author->writer, client->connection, &message);
}

static void
take_turn(Author *author, Client *client, unsigned turn)
{
	const TraceName *query = turn % 4 == 3 ? author->property : author->intern;
	bool trouble = author->sample.troubled && turn == author->sample.turns / 2;
	uint32_t length = 20 * author->sample.burst + 24;

	author->time_ns += g_rand_int_range(author->random, 20000, 2000000);
	send_packet(author, client, TRACE_TO_SERVER, length, 0);
	for (unsigned i = 0; i < author->sample.burst; i++)
		send_message(author, client, (TraceMessage){ .length = 20, .name = author->draw });
	send_message(author, client,
	             (TraceMessage){ .length = 24,
	                             .name = query,
	                             .text = query == author->intern
	                                             ? author->sample.text ?: "WM_STATE"
	                                             : NULL });
	trace_writer_wait(author->writer, client->connection, (TraceWait){ client->x_seq, 1, 0 });
	if (trouble) {
		send_packet(author, client, TRACE_TO_SERVER, length, TRACE_PACKET_RETRANSMISSION);
		trace_writer_extent(
			author->writer, client->connection, TRACE_HOLE, author->time_ns,
			(TraceExtent){ TRACE_TO_SERVER, client->offsets[TRACE_TO_SERVER] - 4, 4 });
	}

	author->time_ns += SAMPLE_RTT_NS;
	send_packet(author, client, TRACE_TO_CLIENT, 32, 0);
	send_message(author, client,
	             trouble ? (TraceMessage){ .length = 32,
	                                       .name = author->error,
	                                       .request = query,
	                                       .kind = TRACE_ERROR }
	                     : (TraceMessage){ .length = 32, .name = query, .kind = TRACE_REPLY });
}

static void
send_event(Author *author, Client *client, const char *name)
{
	TraceNames *names = trace_writer_names(author->writer);
	g_autoptr(GRand) random =
		g_rand_copy(author->random); /* so that events change no later times */
	Author copy = *author;

	copy.random = random;
	send_packet(&copy, client, TRACE_TO_CLIENT, 32, 0);
	send_message(author, client,
	             (TraceMessage){ .length = 32,
	                             .kind = TRACE_EVENT,
	                             .name = trace_names_intern(names, TRACE_NAME_EVENT, name, NULL,
	                                                        NULL) });
}

static void
press_key(Author *author, Client *client, char key)
{
	author->time_ns += key == '.' ? 1000000000 : 200000000;
	if (key == 'A')
		send_event(author, client, "XKEYBOARD:StateNotify");
	if (key != '.')
		send_event(author, client, "XInputExtension:KeyPress");
}

static uint64_t
wild(Author *author)
{
	uint64_t word = (uint64_t)g_rand_int(author->random) << 32 | g_rand_int(author->random);

	return word >> g_rand_int_range(author->random, 6, 64);
}

static void
run_wild(Author *author, Client *client)
{
	switch (g_rand_int_range(author->random, 0, 8)) {
	case 0:
		author->time_ns +=
			(int64_t)wild(author) * (g_rand_boolean(author->random) ? 1 : -1);
		break;
	case 1:
		client->offsets[g_rand_boolean(author->random)] = wild(author);
		break;
	case 2:
		client->x_seq = wild(author);
		break;
	case 3:
		send_message(author, client,
		             (TraceMessage){ .length = 4 * wild(author), .name = author->draw });
		break;
	case 4:
		trace_writer_mark(author->writer, author->time_ns,
		                  (TraceMark){ .kind = g_rand_int_range(author->random, 0, 3) });
		break;
	default:
		break;
	}
}

static void
set_mark(Author *author, char letter)
{
	static const char letters[] = {
		[TRACE_MARK_USER] = 'm', [TRACE_MARK_PAUSE] = 'p', [TRACE_MARK_RESUME] = 'r'
	};

	author->time_ns += 1000000000;
	for (TraceMarkKind mark = 0; mark < sizeof(letters); mark++)
		if (letters[mark] == letter)
			trace_writer_mark(author->writer, author->time_ns,
			                  (TraceMark){ .kind = mark });
}

static void
write_trace(Author *author)
{
	static const TraceFrame caller = { "load_atoms", "atoms.c", "app", 42, 0, NULL };
	TraceNames *names = trace_writer_names(author->writer);
	unsigned n_clients = MAX(author->sample.connections, 1);
	g_autofree Client *clients = g_new0(Client, n_clients);
	const char *marks = author->sample.marks, *keys = author->sample.keys;

	author->draw = trace_names_intern(names, TRACE_NAME_REQUEST, "PolyFillRectangle",
	                                  "r:drawable i:x i:y u:width u:height", NULL);
	author->intern = trace_names_intern(names, TRACE_NAME_QUERY, "InternAtom", NULL, "a:atom");
	author->property = trace_names_intern(names, TRACE_NAME_QUERY, "GetProperty",
	                                      "r:window a:property", "a:type");
	author->error = trace_names_intern(names, TRACE_NAME_ERROR, "Window", NULL, NULL);
	trace_writer_stack(author->writer, &(TraceStack){ 1, 1, &caller });
	for (unsigned turn = 0; turn < author->sample.turns; turn++) {
		Client *client = &clients[turn % n_clients];

		if (!client->connection) {
			client->connection =
				trace_writer_open(author->writer, author->time_ns,
			                          TRACE_CONNECTION_TCP, 40000, 6000, 1);
			trace_writer_client(author->writer, client->connection, 1,
			                    author->sample.text ?: "app", true);
		}
		if (keys && *keys)
			press_key(author, client, *keys++);
		take_turn(author, client, turn);
		if (marks && *marks)
			set_mark(author, *marks++);
		if (author->sample.wild_seed)
			run_wild(author, client);
		if (author->sample.brief && n_clients > 1)
			trace_writer_close(author->writer, g_steal_pointer(&client->connection),
			                   author->time_ns);
	}
	if (author->sample.undecoded)
		trace_writer_extent(
			author->writer, clients->connection, TRACE_UNDECODED, author->time_ns,
			(TraceExtent){ TRACE_TO_SERVER, clients->offsets[TRACE_TO_SERVER], 400 });
	for (unsigned i = 0; i < MIN(n_clients, author->sample.turns); i++)
		if (clients[i].connection)
			trace_writer_close(author->writer, clients[i].connection, author->time_ns);
}

char *
sample_write(Sample sample)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GRand) random = g_rand_new_with_seed(sample.wild_seed);
	char *path = NULL;
	int fd = g_file_open_tmp("sample-XXXXXX.xcap", &path, &error);
	g_autoptr(TraceWriter) writer = trace_writer_new(fd, path);

	g_assert_no_error(error);
	write_trace(&(Author){ sample, writer, random, .time_ns = INT64_C(1700000000000000000) });
	trace_writer_finish(writer, &error);
	g_assert_no_error(error);
	return path;
}

Document *
sample_open(Sample sample)
{
	g_autofree char *path = sample_write(sample);
	g_autoptr(GError) error = NULL;
	Document *document = document_open((const char *[]){ path, NULL },
	                                   (DocumentReading){ .repeatable = true }, &error);

	g_unlink(path);
	g_assert_no_error(error);
	return document;
}

cairo_surface_t *
sample_render(const Document *document, View view, Layout *layout)
{
	static const Picture picture = { FORMAT_PNG, 1920, 1080, 1, &theme_light };

	view.panels = view.panels ?: ALL_PANELS;
	return document_render(document, &view, &picture, layout);
}

int
count_pixels(cairo_surface_t *image, PlotBox box, Colour colour)
{
	const uint32_t *pixels = (const uint32_t *)cairo_image_surface_get_data(image);
	int count = 0;

	for (int y = (int)box.top; y < box.bottom; y++)
		for (int x = (int)box.left; x < box.right; x++)
			count += (pixels[y * cairo_image_surface_get_width(image) + x] &
			          0xffffff) == colour;
	return count;
}
