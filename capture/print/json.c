/* Prints a message as a line of JSON. */
#include "capture/print/line.h"
#include "common/emitter.h"
#include "common/text.h"

enum {
	MAX_DEPTH = 16
};

/* The fields hold plain values, so what there is to say about them takes further walks. */
typedef enum {
	NOTE_SYMBOLS,
	NOTE_SHORTENED,
} JsonNote;

typedef struct {
	const X11Field *field;
	int64_t index; /* of the present item of a list; -1 before the first */
	bool is_list;
} JsonLevel;

typedef struct {
	PrintOutput *output;
	const PrintLine *line;
	Emitter json;
	JsonLevel *levels; /* MAX_DEPTH of them */
	unsigned depth;
	unsigned n_nameable; /* fields that may have a symbol */
	unsigned n_nameable_before_list;
	bool nameable_in_list, shortened;
	X11List property; /* its `field` is NULL if the message has none */
	X11Field property_field;

	JsonNote note;
	bool noted; /* the note's object has been opened */
} JsonLine;

static void
push(JsonLine *state, const X11Field *field, bool is_list)
{
	g_assert(state->depth < MAX_DEPTH);
	if (!is_list && field->is_list)
		state->levels[state->depth - 1].index++;
	state->levels[state->depth++] = (JsonLevel){ field, -1, is_list };
}

/* No key here needs escaping: they are our own words, or xcb-proto's. */
static inline void
open_field(JsonLine *state, const char *key, char bracket)
{
	emit_plain_key(&state->json, key);
	emit_bracket(&state->json, bracket);
}

static void
emit_latin1(JsonLine *state, const char *key, const char *bytes, size_t length)
{
	emit_plain_key(&state->json, key);
	out_text(state->json.out, "\"");
	for (size_t at = 0; at < length; at += PRINT_PIECE) {
		text_append_json_latin1(state->json.out, bytes + at, MIN(length - at, PRINT_PIECE));
		print_spill(state->output);
	}
	out_text(state->json.out, "\"");
}

static void
emit_items(JsonLine *state, const char *key, const X11List *list)
{
	uint64_t shown = print_shown(state->output, list);

	if (list->field->type == X11_FIELD_CHAR) {
		emit_latin1(state, key, (const char *)list->items.bytes, shown);
		return;
	}
	open_field(state, key, '[');
	for (uint64_t i = 0; i < shown; i++) {
		if (i > 0)
			out_text(state->json.out, ", ");
		print_number(state->json.out, list->field, print_item(list, i), "null");
		print_spill(state->output);
	}
	emit_close(&state->json, ']');
}

static void
field_value(void *data, const X11Field *field, uint64_t value)
{
	JsonLine *state = data;

	emit_plain_key(&state->json, x11_field_name(field));
	print_number(state->json.out, field, value, "null");
	state->n_nameable += print_may_have_symbol(field);
}

static void
field_values(void *data, const X11List *list)
{
	JsonLine *state = data;

	emit_items(state, x11_field_name(list->field), list);
	print_property(state->line, list, &state->property_field, &state->property);
	state->n_nameable += print_may_have_symbol(list->field);
	state->shortened |= print_shown(state->output, list) < list->count;
}

static void
field_begin_struct(void *data, const X11Field *field)
{
	JsonLine *state = data;

	emit_open(&state->json, field->is_list ? NULL : x11_field_name(field), '{');
}

static void
field_end_struct(void *data)
{
	JsonLine *state = data;

	emit_close(&state->json, '}');
	print_spill(state->output);
}

static uint64_t
field_begin_list(void *data, const X11List *list)
{
	JsonLine *state = data;

	open_field(state, x11_field_name(list->field), '[');
	if (state->depth++ == 0)
		state->n_nameable_before_list = state->n_nameable;
	return print_shown(state->output, list);
}

static void
field_end_list(void *data, const X11List *list, uint64_t n_visited)
{
	JsonLine *state = data;

	emit_close(&state->json, ']');
	state->depth--;
	state->nameable_in_list |= state->n_nameable > state->n_nameable_before_list;
	state->shortened |= n_visited < list->count;
}

static const X11Visitor field_visitor = {
	field_value,      field_values,     field_begin_struct,
	field_end_struct, field_begin_list, field_end_list,
};

/* The path of a field, such as "roots[0].root", or of item `index` of it if that is not -1. The
 * result lasts until the next call. */
static const char *
begin_note(JsonLine *state, const X11Field *field, int64_t index)
{
	static char path[MAX_DEPTH * 80];
	char *at = path, *end = path + sizeof(path);

	if (!state->noted)
		open_field(state, state->note == NOTE_SYMBOLS ? "symbols" : "shortened", '{');
	state->noted = true;
	print_spill(state->output);
	for (const JsonLevel *level = state->levels; level < state->levels + state->depth;
	     level++) {
		if (level->is_list || !level->field->is_list)
			at = stpcpy(at, x11_field_name(level->field));
		if (level->is_list)
			at += g_snprintf(at, end - at, "[%" G_GINT64_FORMAT "]", level->index);
		else
			at = stpcpy(at, ".");
	}
	at = stpcpy(at, x11_field_name(field));
	if (index >= 0)
		g_snprintf(at, end - at, "[%" G_GINT64_FORMAT "]", index);
	return path;
}

static void
note_symbol(JsonLine *state, const X11Field *field, int64_t index, uint64_t value)
{
	PrintSymbol symbol;

	if (state->note == NOTE_SYMBOLS && print_may_have_symbol(field) &&
	    print_symbol(state->line, field, value, &symbol))
		emit_latin1(state, begin_note(state, field, index), symbol.text,
		            strlen(symbol.text));
}

static void
note_count(JsonLine *state, const X11List *list, uint64_t shown)
{
	if (state->note == NOTE_SHORTENED && shown < list->count)
		emit_unsigned(&state->json, begin_note(state, list->field, -1), list->count);
}

static void
note_value(void *data, const X11Field *field, uint64_t value)
{
	note_symbol(data, field, -1, value);
}

static void
note_items(JsonLine *state, const X11List *list)
{
	uint64_t shown = print_may_have_symbol(list->field) ? print_shown(state->output, list) : 0;

	for (uint64_t i = 0; i < shown; i++)
		note_symbol(state, list->field, (int64_t)i, print_item(list, i));
}

static void
note_values(void *data, const X11List *list)
{
	JsonLine *state = data;

	note_items(state, list);
	note_count(state, list, print_shown(state->output, list));
}

static void
note_begin_struct(void *data, const X11Field *field)
{
	push(data, field, false);
}

static void
note_end_struct(void *data)
{
	((JsonLine *)data)->depth--;
}

static uint64_t
note_begin_list(void *data, const X11List *list)
{
	JsonLine *state = data;

	push(state, list->field, true);
	if (state->note == NOTE_SYMBOLS && !state->nameable_in_list)
		return 0;
	return print_shown(state->output, list);
}

static void
note_end_list(void *data, const X11List *list, uint64_t n_visited)
{
	note_end_struct(data);
	note_count(data, list, n_visited);
}

static const X11Visitor note_visitor = {
	note_value, note_values, note_begin_struct, note_end_struct, note_begin_list, note_end_list,
};

static void
emit_note(JsonLine *state, JsonNote note)
{
	const PrintLine *line = state->line;

	state->note = note;
	state->noted = false;
	x11_walk(line->layout, line->bytes, line->size, &note_visitor, state);
	if (state->property.field)
		note_items(state, &state->property);
	if (state->noted)
		emit_close(&state->json, '}');
}

static void
emit_message(JsonLine *state)
{
	const PrintLine *line = state->line;
	Emitter *json = &state->json;
	X11WalkResult result;
	X11List undecoded;

	open_field(state, "fields", '{');
	result = x11_walk(line->layout, line->bytes, line->size, &field_visitor, state);
	emit_close(json, '}');
	if (state->property.field)
		emit_items(state, "property_value", &state->property);
	if (state->n_nameable || state->property.field)
		emit_note(state, NOTE_SYMBOLS);
	if (state->shortened)
		emit_note(state, NOTE_SHORTENED);
	undecoded = print_undecoded(line, result);
	if (undecoded.count) {
		emit_items(state, "undecoded", &undecoded);
		emit_unsigned(json, "undecoded_bytes", undecoded.count);
	}
	if (line->bytes.length < line->size)
		emit_unsigned(json, "missing_bytes", line->size - line->bytes.length);
	if (result.status == X11_WALK_MALFORMED)
		emit_flag(json, "malformed", true);
}

void
print_json_line(PrintOutput *output, const PrintLine *line)
{
	JsonLevel levels[MAX_DEPTH];
	JsonLine state = { .output = output,
		           .line = line,
		           .json = emitter_new(output->text, 0),
		           .levels = levels };
	Emitter *json = &state.json;

	emit_bracket(json, '{');
	emit_plain_key(json, "time_s");
	out_seconds(json->out, line->time_ns, 0);
	emit_plain_key(json, "connection");
	out_unsigned(json->out, line->connection, 0);
	emit_plain_key(json, "kind");
	out_text(json->out, "\"");
	out_text(json->out, line->kind);
	out_text(json->out, "\"");
	emit_plain_key(json, "name");
	text_append_json(json->out, line->name);
	emit_plain_key(json, "sequence");
	if (line->x_seq < 0)
		out_text(json->out, "null");
	else
		out_unsigned(json->out, line->x_seq, 0);
	emit_plain_key(json, "from");
	out_text(json->out, line->to_server ? "\"client\"" : "\"server\"");
	emit_plain_key(json, "bytes");
	out_unsigned(json->out, line->length, 0);
	if (line->request)
		emit_text(json, "request", line->request);
	if (line->sent)
		emit_flag(json, "sent", true);
	if (line->inferred)
		emit_flag(json, "inferred", true);
	emit_message(&state);
	emit_close(json, '}');
}
