/* Writes JSON as it goes. `key` is NULL inside an array, and for the outermost value. */
#pragma once

#include "common/out.h"

typedef struct {
	GString *out;
	unsigned depth;
	unsigned deepest_line; /* values nested further than this share a line */
	bool first;
} Emitter;

Emitter emitter_new(GString *out, unsigned deepest_line);

/* `bracket` is one of "{[" or "}]". */
void emit_open(Emitter *json, const char *key, char bracket);
void emit_close(Emitter *json, char bracket);

/* NULL and NAN are null. */
void emit_text(Emitter *json, const char *key, const char *text);
void emit_number(Emitter *json, const char *key, double number);
void emit_flag(Emitter *json, const char *key, bool flag);
void emit_unsigned(Emitter *json, const char *key, uint64_t number);

/* Begins a value that the caller then appends to `out`. */
void emit_key(Emitter *json, const char *key);

/* The same, but quick enough for every field of every message. The key must need no escaping, and
 * the value must lie deeper than `deepest_line`. */
static inline void
emit_plain_key(Emitter *json, const char *key)
{
	GString *out = json->out;
	size_t length = __builtin_strlen(key);
	char *at = out->str + out->len;

	if (out->len + length + sizeof(", \"\": ") > out->allocated_len) {
		emit_key(json, key);
		return;
	}
	if (!json->first)
		at = __builtin_mempcpy(at, ", ", 2);
	*at++ = '"';
	at = __builtin_mempcpy(at, key, length);
	out->len = __builtin_stpcpy(at, "\": ") - out->str;
	json->first = false;
}

/* After a key, opens an object or an array as its value. */
static inline void
emit_bracket(Emitter *json, char bracket)
{
	g_string_append_c(json->out, bracket);
	json->depth++;
	json->first = true;
}
