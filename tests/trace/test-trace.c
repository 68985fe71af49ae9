/* What is written is read back, and damage costs no more than the frames that it touches. */
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include <zstd.h>

#include "protocol/trace/writer.h"
#include "tests/trace/descriptors.h"

enum {
	CONNECTIONS = 3,
	RECORDS_IN_A_FRAME = 50,
};

typedef struct {
	GPtrArray *lines; /* one for each packet and message */
	uint64_t caveats[TRACE_CAVEAT_KINDS];
	unsigned opens, closes, notes, stacks;
} Contents;

static void
contents_clear(Contents *contents)
{
	g_ptr_array_unref(contents->lines);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contents, contents_clear)

static char *
describe_packet(const TracePacket *p)
{
	return g_strdup_printf("%" PRId64 " %d %" PRIu64 " %" PRIu64 " %u %u %u", p->time_ns,
	                       p->direction, p->offset, p->ack, p->length, p->window, p->flags);
}

static char *
describe_message(const TraceMessage *m)
{
	GString *out = g_string_new(NULL);

	g_string_printf(out, "%" PRId64 " %d %s %s %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %u",
	                m->time_ns, m->kind, m->name->text, m->request ? m->request->text : "",
	                m->text ?: "", m->x_seq, m->length, m->end_offset, m->flags);
	for (unsigned i = 0; i < m->n_args; i++)
		g_string_append_printf(out, " %s=%u", trace_message_args(m)->names[i], m->args[i]);
	return g_string_free(out, FALSE);
}

/* Mostly small, sometimes huge. */
static uint64_t
any(GRand *random, int bits)
{
	uint64_t value = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);

	return value >> 1 >> g_rand_int_range(random, 63 - bits, 64);
}

static char *
write_any(TraceWriter *writer, TraceConnection *connection, GRand *random, const TraceName *name)
{
	int64_t time_ns = any(random, 40) * (g_rand_boolean(random) ? 1000 : 1);

	if (g_rand_boolean(random)) {
		TracePacket packet = { time_ns, any(random, 50), .length = any(random, 20),
			               .direction = any(random, 1), .flags = any(random, 7) };

		packet.ack = packet.flags & TRACE_PACKET_ACK ? any(random, 50) : 0;
		packet.window = packet.flags & TRACE_PACKET_WINDOW ? any(random, 32) : 0;
		trace_writer_packet(writer, connection, &packet);
		return describe_packet(&packet);
	}

	TraceMessage message = {
		time_ns, any(random, 50),        4 * any(random, 32),    any(random, 50),
		name,    .kind = any(random, 2), .flags = any(random, 6)
	};

	message.n_args = g_rand_int_range(random, 0, trace_message_args(&message)->count + 1);
	for (unsigned i = 0; i < message.n_args; i++)
		message.args[i] = any(random, 32);
	message.request = message.kind == TRACE_ERROR ? name : NULL;
	message.text = g_rand_boolean(random) ? "white" : NULL;
	message.text_length = strlen("white");
	trace_writer_message(writer, connection, &message);
	return describe_message(&message);
}

/* Writes to `fds` in turn, as a rotation. */
static GPtrArray *
write_trace(const int *fds, unsigned n_fds, unsigned frames_each)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2003);
	g_autoptr(TraceWriter) writer = trace_writer_new(dup(fds[0]), "test");
	const TraceName *name = trace_names_intern(trace_writer_names(writer), TRACE_NAME_QUERY,
	                                           "Ask", "r:window a:atom i:x", "a:atom");
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	TraceConnection *connections[CONNECTIONS];

	trace_writer_info(writer, "key", "value");
	trace_writer_stack(
		writer, &(TraceStack){ 1, 1, &(TraceFrame){ "main", "a.c", "a", 1, 2, "0123" } });
	for (int i = 0; i < CONNECTIONS; i++)
		connections[i] = trace_writer_open(writer, i, TRACE_CONNECTION_TCP, 1, 6000, 1);
	for (unsigned frame = 0; frame < n_fds * frames_each; frame++) {
		if (frame && frame % frames_each == 0)
			g_assert_true(trace_writer_rotate(writer, dup(fds[frame / frames_each]),
			                                  "test", NULL));
		for (int i = 0; i < RECORDS_IN_A_FRAME; i++)
			g_ptr_array_add(
				lines,
				write_any(writer,
			                  connections[g_rand_int_range(random, 0, CONNECTIONS)],
			                  random, name));
		g_assert_true(trace_writer_flush(writer, NULL));
	}
	g_assert_true(trace_writer_finish(writer, NULL));
	return lines;
}

static Contents
read_trace(const int *fds, unsigned n_fds)
{
	Descriptors files = { fds, n_fds };
	g_autoptr(TraceReader) reader = trace_reader_new((TraceSource){ descriptors_read, &files });
	g_autoptr(GError) error = NULL;
	Contents contents = { .lines = g_ptr_array_new_with_free_func(g_free) };

	for (unsigned i = 0; i < n_fds; i++)
		lseek(fds[i], 0, SEEK_SET);
	for (const TraceRecord *record; (record = trace_reader_next(reader, &error));) {
		if (record->kind == TRACE_PACKET)
			g_ptr_array_add(contents.lines, describe_packet(&record->packet));
		if (record->kind == TRACE_MESSAGE)
			g_ptr_array_add(contents.lines, describe_message(&record->message));
		if (record->kind == TRACE_CAVEAT)
			contents.caveats[record->caveat.kind] += record->caveat.count;
		contents.opens += record->kind == TRACE_OPEN;
		contents.closes += record->kind == TRACE_CLOSE;
		contents.notes += record->kind == TRACE_INFO;
		contents.stacks += record->kind == TRACE_STACK;
	}
	g_assert_no_error(error);
	g_assert_cmpuint(contents.opens, ==, contents.closes);
	return contents;
}

static void
assert_lines(const GPtrArray *read, const GPtrArray *written, unsigned from)
{
	g_assert_cmpuint(from + read->len, <=, written->len);
	for (unsigned i = 0; i < read->len; i++)
		g_assert_cmpstr(read->pdata[i], ==, written->pdata[from + i]);
}

static void
test_rotated_files_read_together_and_alone(void)
{
	int fds[] = { memfd_create("first", 0), memfd_create("second", 0) };
	g_autoptr(GPtrArray) written = write_trace(fds, 2, 40);
	g_auto(Contents) together = read_trace(fds, 2);
	g_auto(Contents) alone = read_trace(fds + 1, 1);

	g_assert_cmpuint(together.lines->len, ==, written->len);
	assert_lines(together.lines, written, 0);
	g_assert_cmpuint(together.opens, ==, CONNECTIONS);
	g_assert_cmpuint(together.caveats[TRACE_CAVEAT_TRACE_CUT], ==, 0);

	g_assert_cmpuint(alone.lines->len, ==, written->len / 2);
	assert_lines(alone.lines, written, written->len / 2);
	g_assert_cmpuint(alone.notes + alone.stacks, ==, 2);
}

static void
test_missing_files_are_counted(void)
{
	static const struct {
		const char *files;
		unsigned missing;
	} cases[] = {
		{ "01234", 0 }, { "0134", 1 }, { "04", 3 },  { "234", 2 },
		{ "012", 1 },   { "13", 3 },   { "010", 2 }, { "0123401234", 0 },
	};
	int fds[5];

	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
		fds[i] = memfd_create("file", 0);
	g_ptr_array_unref(write_trace(fds, G_N_ELEMENTS(fds), 1));
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		int joined = memfd_create("joined", 0);

		for (const char *file = cases[i].files; *file; file++)
			sendfile(joined, fds[*file - '0'], &(off_t){ 0 }, 1 << 20);

		g_auto(Contents) contents = read_trace(&joined, 1);

		g_assert_cmpuint(contents.caveats[TRACE_CAVEAT_FILES_MISSING], ==,
		                 cases[i].missing);
	}
}

static void
write_excess(TraceWriter *writer, TraceRecordKind kind, unsigned count)
{
	for (unsigned i = 1; i <= count; i++) {
		if (kind == TRACE_OPEN)
			trace_writer_open(writer, i, 0, 0, 0, 1);
		else if (kind == TRACE_STACK)
			trace_writer_stack(writer, &(TraceStack){ .id = i });
		else if (kind == TRACE_MARK)
			trace_writer_mark(writer, i, (TraceMark){ 0 });
		else
			trace_writer_info(writer, "key", "value");
	}
	g_assert_true(trace_writer_finish(writer, NULL));
}

static void
test_limits_are_reached_and_then_refused(void)
{
	static const struct {
		TraceRecordKind kind;
		unsigned limit;
		const char *words;
	} cases[] = {
		{ TRACE_OPEN, TRACE_MAX_OPEN_CONNECTIONS, "100,000 connections" },
		{ TRACE_STACK, TRACE_MAX_STACKS, "200,000 call stacks" },
		{ TRACE_MARK, TRACE_MAX_MARKS, "500,000 marks" },
		{ TRACE_INFO, TRACE_MAX_NOTES, "10,000 notes" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		int fd = memfd_create("trace", 0);
		g_autoptr(TraceWriter) writer = trace_writer_new(dup(fd), "test");
		Descriptors files = { &fd, 1 };
		g_autoptr(TraceReader) reader =
			trace_reader_new((TraceSource){ descriptors_read, &files });
		g_autoptr(GError) error = NULL;
		unsigned count = 0;

		write_excess(writer, cases[i].kind, cases[i].limit + 1);
		lseek(fd, 0, SEEK_SET);
		for (const TraceRecord *record; (record = trace_reader_next(reader, &error));)
			count += record->kind == cases[i].kind;
		g_assert_cmpuint(count, ==, cases[i].limit);
		g_assert_nonnull(strstr(error->message, cases[i].words));
	}
}

static void
test_a_cut_anywhere_keeps_whole_frames(void)
{
	int fd = memfd_create("trace", 0);
	g_autoptr(GPtrArray) written = write_trace(&fd, 1, 3);
	unsigned frames_seen = 0;

	for (off_t size = lseek(fd, 0, SEEK_END) - 1; size >= TRACE_HEADER_SIZE; size -= 7) {
		g_assert_no_errno(ftruncate(fd, size));

		g_auto(Contents) contents = read_trace(&fd, 1);

		assert_lines(contents.lines, written, 0);
		g_assert_cmpuint(contents.lines->len % RECORDS_IN_A_FRAME, ==, 0);
		g_assert_cmpuint(contents.caveats[TRACE_CAVEAT_TRACE_CUT], ==, 1);
		frames_seen |= 1u << contents.lines->len / RECORDS_IN_A_FRAME;
	}
	g_assert_cmpuint(frames_seen, ==, 0xf);
}

static void
test_corruption_costs_one_frame(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int fd = memfd_create("trace", 0);
	g_autoptr(GPtrArray) written = write_trace(&fd, 1, 10);
	off_t size = lseek(fd, 0, SEEK_END);
	unsigned noticed = 0;

	for (int trial = 0; trial < 200; trial++) {
		off_t at = g_rand_int_range(random, size / 4, size - size / 20);
		uint8_t byte, flipped;

		g_assert_cmpint(pread(fd, &byte, 1, at), ==, 1);
		flipped = byte ^ 1 << g_rand_int_range(random, 0, 8);
		g_assert_cmpint(pwrite(fd, &flipped, 1, at), ==, 1);

		g_auto(Contents) contents = read_trace(&fd, 1);
		uint64_t damaged = contents.caveats[TRACE_CAVEAT_TRACE_DAMAGED];

		g_assert_cmpuint(damaged, <=, 1);
		g_assert_cmpuint(contents.lines->len, ==,
		                 written->len - damaged * RECORDS_IN_A_FRAME);
		for (unsigned i = 0, next = 0; i < contents.lines->len; i++, next++) {
			if (next == i &&
			    !g_str_equal(contents.lines->pdata[i], written->pdata[next]))
				next += RECORDS_IN_A_FRAME;
			g_assert_cmpstr(contents.lines->pdata[i], ==, written->pdata[next]);
		}
		noticed += damaged;
		g_assert_cmpint(pwrite(fd, &byte, 1, at), ==, 1);
	}
	g_assert_cmpuint(noticed, >, 190);
}

/* These bytes follow docs/trace-format.md, and owe nothing to the writer. */
static void
test_documented_bytes_and_unknown_records(void)
{
	static const char header[] = "\x5c\x2a\x4d\x18\x08\0\0\0XCAP\1\0\0\0";
	static const char block[] = "\x3e\x02??"                 /* a kind from the future */
				    "\x04\x06\x09\x01\x01\x02??" /* open, with a field more */
				    "\x03\x0b\x05\x01\x03"
				    "Ask\x03u:n\x00"   /* name */
				    "\xe2\x04\x01\x08" /* 2 us later, 8 bytes and an ack */
				    "\x48\x05\x02\x01\x0e"
				    "\x10\x01\x00";
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	int fd = memfd_create("trace", 0);
	char frame[256];

	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);

	size_t size = ZSTD_compress2(zstd, frame, sizeof(frame), block, sizeof(block) - 1);

	ZSTD_freeCCtx(zstd);
	g_assert_cmpint(write(fd, header, TRACE_HEADER_SIZE), ==, TRACE_HEADER_SIZE);
	g_assert_cmpint(write(fd, frame, size), ==, size);

	g_auto(Contents) contents = read_trace(&fd, 1);

	g_assert_cmpuint(contents.lines->len, ==, 2);
	g_assert_cmpstr(contents.lines->pdata[0], ==, "2000 0 0 0 8 0 1");
	g_assert_cmpstr(contents.lines->pdata[1], ==, "2000 0 Ask   1 8 8 0 n=7");
	g_assert_cmpuint(contents.caveats[TRACE_CAVEAT_TRACE_CUT], ==, 0);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/trace/missing-files", test_missing_files_are_counted);
	g_test_add_func("/trace/limits", test_limits_are_reached_and_then_refused);
	g_test_add_func("/trace/rotated-files", test_rotated_files_read_together_and_alone);
	g_test_add_func("/trace/cut-anywhere", test_a_cut_anywhere_keeps_whole_frames);
	g_test_add_func("/trace/corruption", test_corruption_costs_one_frame);
	g_test_add_func("/trace/documented-bytes", test_documented_bytes_and_unknown_records);
	return g_test_run();
}
