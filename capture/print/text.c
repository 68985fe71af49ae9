/* Prints a message as a line of text. */
#include "common/text.h"

#include "capture/print/line.h"
#include "protocol/x11/wire/protocol.h"

enum {
	FONT_SHIFT = 255,     /* in place of a text item's length */
	GLYPHSET_SHIFT = 255, /* in place of a glyph item's */
};

typedef struct {
	PrintOutput *output;
	GString *out;
	const PrintLine *line;
	bool first; /* in its brackets */
} TextLine;

static const X11Visitor visitor;

static inline void
begin(TextLine *state, const char *name)
{
	print_spill(state->output);
	if (!state->first)
		out_text(state->out, " ");
	state->first = false;
	if (name) {
		out_text(state->out, name);
		out_text(state->out, "=");
	}
}

static void
open_bracket(TextLine *state, const char *name, const char *bracket)
{
	begin(state, name);
	out_text(state->out, bracket);
	state->first = true;
}

static void
close_bracket(TextLine *state, const char *bracket)
{
	out_text(state->out, bracket);
	state->first = false;
}

static bool
needs_backslash(char byte)
{
	return byte == '"' || byte == '\\';
}

/* The bytes up to the next that needs a backslash, or a piece that does not end within a UTF-8
 * character. */
static size_t
run_length(const char *bytes, size_t length)
{
	size_t run = 1;

	while (run < MIN(length, PRINT_PIECE + 3) && !needs_backslash(bytes[run]) &&
	       (run < PRINT_PIECE || (bytes[run] & 0xc0) == 0x80))
		run++;
	return run;
}

static void
put_string(TextLine *state, const char *bytes, size_t length)
{
	out_text(state->out, "\"");
	for (size_t at = 0; at < length;) {
		size_t run = run_length(bytes + at, length - at);
		g_autofree char *printable = text_printable(bytes + at, (gssize)run);

		if (needs_backslash(bytes[at]))
			out_text(state->out, "\\");
		out_text(state->out, printable);
		print_spill(state->output);
		at += run;
	}
	out_text(state->out, "\"");
}

static void
put_hex(TextLine *state, const uint8_t *bytes, size_t length)
{
	static const char digits[] = "0123456789abcdef";

	out_text(state->out, "<");
	for (size_t i = 0; i < length; i++) {
		out_bytes(state->out, (char[]){ digits[bytes[i] >> 4], digits[bytes[i] & 15] }, 2);
		print_spill(state->output);
	}
	out_text(state->out, ">");
}

static void
put_value(TextLine *state, const X11Field *field, uint64_t value)
{
	PrintSymbol symbol;

	if (field->is_mask || field->type == X11_FIELD_RESOURCE || field->type == X11_FIELD_VISUAL)
		out_hex(state->out, value);
	else
		print_number(state->out, field, value, NULL);
	if (!print_may_have_symbol(field) || !print_symbol(state->line, field, value, &symbol))
		return;
	out_text(state->out, "(");
	if (symbol.is_atom)
		put_string(state, symbol.text, strlen(symbol.text));
	else
		out_text(state->out, symbol.text);
	out_text(state->out, ")");
}

static void
put_rest(TextLine *state, uint64_t shown, uint64_t count)
{
	if (shown >= count)
		return;
	out_text(state->out, "...(");
	out_unsigned(state->out, count, 0);
	out_text(state->out, ")");
}

static void
put_items(TextLine *state, const char *name, const X11List *list)
{
	uint64_t shown = print_shown(state->output, list);

	if (list->field->type == X11_FIELD_CHAR) {
		begin(state, name);
		put_string(state, (const char *)list->items.bytes, shown);
	} else if (list->field->type == X11_FIELD_BYTE) {
		begin(state, name);
		put_hex(state, list->items.bytes, shown);
	} else {
		open_bracket(state, name, "[");
		for (uint64_t i = 0; i < shown; i++) {
			begin(state, NULL);
			put_value(state, list->field, print_item(list, i));
		}
		close_bracket(state, "]");
	}
	put_rest(state, shown, list->count);
}

static void
put_named(TextLine *state, const char *name, X11Field field, Slice bytes, size_t offset)
{
	begin(state, name);
	put_value(state, &field, x11_field_read(&field, bytes, offset));
}

/* Returns the bytes that `count` characters or glyphs take. */
static size_t
put_run(TextLine *state, const char *name, X11Field field, Slice bytes, size_t offset,
        unsigned count)
{
	size_t length = (size_t)count * field.size;

	put_items(state, name,
	          &(X11List){ &field, NULL, count, slice_part(bytes, offset, length) });
	return length;
}

/* Each of these prints the item at the start of `bytes`, whose characters or glyphs have `size`
 * bytes, and returns its length. */

/* X protocol, PolyText8: fonts and characters have their high byte first in either byte order. */
static size_t
put_text_item(TextLine *state, Slice bytes, unsigned size)
{
	X11Field character = { .size = size,
		               .type = size == 1 ? X11_FIELD_CHAR : X11_FIELD_UNSIGNED };

	bytes = slice_in_network_order(bytes);
	if (slice_u8(bytes, 0) == FONT_SHIFT) {
		put_named(state, "font", (X11Field){ .size = 4, .type = X11_FIELD_RESOURCE }, bytes,
		          1);
		return 5;
	}
	put_named(state, "delta", (X11Field){ .size = 1, .type = X11_FIELD_SIGNED }, bytes, 1);
	return 2 + put_run(state, "string", character, bytes, 2, slice_u8(bytes, 0));
}

/* The Render extension, CompositeGlyphs. */
static size_t
put_glyph_item(TextLine *state, Slice bytes, unsigned size)
{
	X11Field delta = { .size = 2, .type = X11_FIELD_SIGNED };

	if (slice_u8(bytes, 0) == GLYPHSET_SHIFT) {
		put_named(state, "glyphset", (X11Field){ .size = 4, .type = X11_FIELD_RESOURCE },
		          bytes, 8);
		return 12;
	}
	put_named(state, "deltax", delta, bytes, 4);
	put_named(state, "deltay", delta, bytes, 6);
	return 8 + x11_pad(put_run(state, "glyphs", (X11Field){ .size = size }, bytes, 8,
	                           slice_u8(bytes, 0)));
}

/* xcb-proto leaves what these requests draw as a list of bytes. */
static bool
put_drawn_items(TextLine *state, const X11List *list)
{
	static const struct {
		const char *request;
		size_t (*put)(TextLine *state, Slice bytes, unsigned size);
		unsigned size, least; /* fewer bytes than the least are padding */
	} kinds[] = {
		{ "PolyText8", put_text_item, 1, 3 },
		{ "PolyText16", put_text_item, 2, 3 },
		{ "RENDER:CompositeGlyphs8", put_glyph_item, 1, 8 },
		{ "RENDER:CompositeGlyphs16", put_glyph_item, 2, 8 },
		{ "RENDER:CompositeGlyphs32", put_glyph_item, 4, 8 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		uint64_t at = 0;

		if (!g_str_equal(state->line->name, kinds[i].request))
			continue;
		open_bracket(state, x11_field_name(list->field), "[");
		while (at < print_shown(state->output, list) &&
		       at + kinds[i].least <= list->items.length) {
			open_bracket(state, NULL, "{");
			at += kinds[i].put(state, slice_part(list->items, at, UINT32_MAX),
			                   kinds[i].size);
			close_bracket(state, "}");
		}
		close_bracket(state, "]");
		put_rest(state, at + kinds[i].least - 1, list->count);
		return true;
	}
	return false;
}

/* And the event in a SendEvent as a list of characters. */
static bool
put_sent_event(TextLine *state, const X11List *list)
{
	const X11Type *type = x11_table_get(&x11_core.events, x11_event_code(list->items));

	if (!g_str_equal(state->line->name, "SendEvent"))
		return false;
	begin(state, x11_field_name(list->field));
	if (!type) {
		put_hex(state, list->items.bytes, list->items.length);
		return true;
	}
	out_text(state->out, type->name);
	out_text(state->out, "{");
	state->first = true;
	x11_walk(&type->layout, list->items, X11_RESPONSE_SIZE, &visitor, state);
	close_bracket(state, "}");
	return true;
}

static void
visit_value(void *data, const X11Field *field, uint64_t value)
{
	begin(data, x11_field_name(field));
	put_value(data, field, value);
}

static void
visit_values(void *data, const X11List *list)
{
	TextLine *state = data;
	X11Field field;
	X11List property;

	if ((list->field->type == X11_FIELD_BYTE && put_drawn_items(state, list)) ||
	    (list->field->type == X11_FIELD_CHAR && put_sent_event(state, list)))
		return;
	if (print_property(state->line, list, &field, &property))
		list = &property;
	put_items(state, x11_field_name(list->field), list);
}

static void
visit_begin_struct(void *data, const X11Field *field)
{
	open_bracket(data, field->is_list ? NULL : x11_field_name(field), "{");
}

static void
visit_end_struct(void *data)
{
	close_bracket(data, "}");
}

static uint64_t
visit_begin_list(void *data, const X11List *list)
{
	TextLine *state = data;

	open_bracket(state, x11_field_name(list->field), "[");
	return print_shown(state->output, list);
}

static void
visit_end_list(void *data, const X11List *list, uint64_t n_visited)
{
	close_bracket(data, "]");
	put_rest(data, n_visited, list->count);
}

static const X11Visitor visitor = {
	visit_value,      visit_values,     visit_begin_struct,
	visit_end_struct, visit_begin_list, visit_end_list,
};

static void
put_remark(TextLine *state, const char *before, uint64_t count, const char *after)
{
	begin(state, NULL);
	out_text(state->out, before);
	out_unsigned(state->out, count, 0);
	out_text(state->out, after);
}

static void
put_message(TextLine *state)
{
	const PrintLine *line = state->line;
	X11WalkResult result;
	X11List undecoded;

	if (line->x_seq >= 0)
		put_remark(state, "#", line->x_seq, "");
	begin(state, NULL);
	out_text(state->out, line->name);
	if (line->sent)
		out_text(state->out, " (sent)");
	if (line->inferred)
		out_text(state->out, " (inferred)");
	if (line->request)
		g_string_append_printf(state->out, " (in %s)", line->request);
	result = x11_walk(line->layout, line->bytes, line->size, &visitor, state);
	undecoded = print_undecoded(line, result);
	if (undecoded.count)
		put_items(state, "undecoded", &undecoded);
	if (line->bytes.length < line->size)
		put_remark(state, "(", line->size - line->bytes.length, " bytes missing)");
	if (result.status == X11_WALK_MALFORMED)
		put_remark(state, "(malformed: its fields need more than ", line->size, " bytes)");
}

void
print_text_line(PrintOutput *output, const PrintLine *line)
{
	TextLine state = { .output = output, .out = output->text, .line = line };

	out_seconds(state.out, line->time_ns, 10);
	put_remark(&state, "", line->connection, line->to_server ? " > " : " < ");
	out_text(state.out, line->kind);
	if (line->name)
		put_message(&state);
	else
		put_remark(&state, "", line->length, " bytes");
	out_text(state.out, "\n");
}
