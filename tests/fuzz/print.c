/* Fuzzes the field walker and both formats of --print. A message must give one line, which is safe
 * in a terminal, with its quotes and brackets closed.
 *
 * The input is a run of messages: a byte of the flags below, the index of a type and a length, each
 * in two bytes, low first, and that many bytes. */
#include "capture/print/line.h"
#include "tests/fuzz/target.h"

enum {
	FLAG_REPLY = 1 << 0,
	FLAG_LITTLE_ENDIAN = 1 << 1,
	FLAG_FULL = 1 << 2,
	FLAG_CUT = 1 << 3, /* the message is far longer than the bytes that we have */
	HEADER = 5,
};

static void
check_line(const GString *text, bool is_json)
{
	int depth = 0;
	bool quoted = false;

	g_assert_true(g_utf8_validate(text->str, (gssize)text->len, NULL));
	g_assert_true(text->str[text->len - 1] == '\n');
	for (const char *at = text->str; at < text->str + text->len - 1;
	     at = g_utf8_next_char(at)) {
		g_assert_true(is_json ? g_ascii_isprint(*at)
		                      : g_unichar_isprint(g_utf8_get_char(at)));
		if (*at == '\\')
			at++;
		else if (*at == '"')
			quoted = !quoted;
		else if (!quoted)
			depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
	}
	g_assert_false(quoted);
	g_assert_cmpint(depth, ==, 0);
}

static void
print_both(const PrintLine *line, bool full)
{
	for (int is_json = 0; is_json <= 1; is_json++) {
		PrintOutput output = { .text = g_string_new(NULL), .fd = -1, .full = full };

		(is_json ? print_json_line : print_text_line)(&output, line);
		/* A line so long that it was spilled has lost its start. */
		if (!output.failure)
			check_line(output.text, is_json);
		g_string_free(output.text, true);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Slice input = { data, size, true };
	g_autoptr(X11Server) server = x11_server_new();

	x11_server_name_atom(server, 255, "\"\\\n\033[2J\xff");
	for (size_t at = 0; at + HEADER <= size;) {
		uint8_t flags = slice_u8(input, at);
		const X11Type *type = &x11_types[slice_u16(input, at + 1) % x11_n_types];
		Slice part = slice_part(input, at + HEADER, slice_u16(input, at + 3));
		/* A copy, so that a read beyond the message is one beyond its allocation. */
		g_autofree uint8_t *bytes =
			memcpy(g_malloc(MAX(part.length, 1)), part.bytes, part.length);
		PrintLine line = {
			.kind = "message",
			.name = type->name,
			.to_server = type->kind == X11_TYPE_REQUEST && !(flags & FLAG_REPLY),
			.layout = flags & FLAG_REPLY ? &type->reply : &type->layout,
			.bytes = { bytes, part.length, flags & FLAG_LITTLE_ENDIAN },
			.size = flags & FLAG_CUT ? (uint64_t)1 << 34 : part.length,
			.server = server,
		};

		print_both(&line, flags & FLAG_FULL);
		at += HEADER + part.length;
	}
	return 0;
}
