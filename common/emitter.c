/* Writes JSON as it goes. */
#include "common/emitter.h"

#include "common/text.h"

Emitter
emitter_new(GString *out, unsigned deepest_line)
{
	return (Emitter){ .out = out, .deepest_line = deepest_line, .first = true };
}

static void
new_line(Emitter *json)
{
	out_text(json->out, "\n");
	out_spill(json->out);
	for (unsigned i = 0; i < json->depth; i++)
		out_text(json->out, "  ");
}

void
emit_key(Emitter *json, const char *key)
{
	if (!json->first)
		out_text(json->out, json->depth > json->deepest_line ? ", " : ",");
	if (json->depth && json->depth <= json->deepest_line)
		new_line(json);
	if (key) {
		text_append_json(json->out, key);
		out_text(json->out, ": ");
	}
	json->first = false;
}

void
emit_open(Emitter *json, const char *key, char bracket)
{
	emit_key(json, key);
	emit_bracket(json, bracket);
}

void
emit_close(Emitter *json, char bracket)
{
	if (json->depth-- <= json->deepest_line && !json->first)
		new_line(json);
	g_string_append_c(json->out, bracket);
	if (!json->depth)
		out_text(json->out, "\n");
	json->first = false;
}

void
emit_text(Emitter *json, const char *key, const char *text)
{
	emit_key(json, key);
	text_append_json(json->out, text);
}

void
emit_unsigned(Emitter *json, const char *key, uint64_t number)
{
	emit_key(json, key);
	out_unsigned(json->out, number, 0);
}

void
emit_number(Emitter *json, const char *key, double number)
{
	emit_key(json, key);
	out_number(json->out, number, "null");
}

void
emit_flag(Emitter *json, const char *key, bool flag)
{
	emit_key(json, key);
	out_text(json->out, flag ? "true" : "false");
}
