/* One line of --print, and what its two formats share. */
#pragma once

#include "common/out.h"
#include "protocol/x11/model/server.h"
#include "protocol/x11/schema/walk.h"

/* Output is written, and long strings are escaped, in pieces of about this size. */
enum {
	PRINT_PIECE = 64 << 10
};

typedef struct {
	GString *text;
	int fd;
	int failure; /* the errno of the first failed write; later text is discarded */
	bool full;   /* nothing is shortened */
} PrintOutput;

typedef struct {
	int64_t time_ns;
	uint32_t connection;
	bool to_server;
	const char *kind;    /* "request", "reply", "event", "error", "setup", "hole"... */
	const char *name;    /* NULL if it is no message */
	const char *request; /* that an error answers, or NULL */
	int64_t x_seq;       /* -1 if unknown */
	bool sent;           /* an event from SendEvent */
	bool inferred;       /* its framing, number or name: X11_MESSAGE_INFERRED */
	uint64_t length;     /* on the wire */

	const X11Layout *layout;
	Slice bytes;   /* as for x11_walk() */
	uint64_t size; /* the length of `bytes`, if none were missing */
	const X11Server *server;
} PrintLine;

void print_text_line(PrintOutput *output, const PrintLine *line);
void print_json_line(PrintOutput *output, const PrintLine *line);

void print_flush(PrintOutput *output);

/* Keeps the buffer small, even within a long line. */
static inline void
print_spill(PrintOutput *output)
{
	if (G_UNLIKELY(output->text->len >= PRINT_PIECE))
		print_flush(output);
}

/* How many of a list's items to show. */
uint64_t print_shown(const PrintOutput *output, const X11List *list);

/* What a value stands for: "InputOutput", "KeyPress|Exposure", "top-level" or an atom's name, which
 * is any bytes from the wire. */
typedef struct {
	const char *text;
	bool is_atom;
	char buffer[1024];
} PrintSymbol;

static inline bool
print_may_have_symbol(const X11Field *field)
{
	return field->enumeration || field->type == X11_FIELD_ATOM ||
	       field->type == X11_FIELD_RESOURCE;
}

/* False if nothing is known. */
bool print_symbol(const PrintLine *line, const X11Field *field, uint64_t value,
                  PrintSymbol *symbol);

/* A number in decimal. Infinities and NaNs are `not_finite`, or spelt out if that is NULL. */
void print_number(GString *text, const X11Field *field, uint64_t value, const char *not_finite);

/* If `bytes` is a property's value, gives the same list with the items that its format and type
 * imply. `items->field` then points to `field`. */
bool print_property(const PrintLine *line, const X11List *bytes, X11Field *field, X11List *items);

/* The bytes after the last field and its padding, which the tables do not describe. */
X11List print_undecoded(const PrintLine *line, X11WalkResult result);

static inline uint64_t
print_item(const X11List *list, uint64_t i)
{
	return x11_field_read(list->field, list->items, i * list->field->size);
}
