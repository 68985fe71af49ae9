/* What the two formats of --print share. */
#include "capture/print/line.h"

#include <math.h>

#include "common/output.h"
#include "protocol/x11/wire/protocol.h"

enum {
	SHOWN_ITEMS = 64,
	SHOWN_BYTES = 256,

	ATOM_ATOM = 4,
	ATOM_INTEGER = 19,
	ATOM_PIXMAP = 20,
	ATOM_WINDOW = 33,
};

void
print_flush(PrintOutput *output)
{
	if (!output->failure)
		output->failure =
			output_write_all(output->fd, output->text->str, output->text->len);
	g_string_truncate(output->text, 0);
}

uint64_t
print_shown(const PrintOutput *output, const X11List *list)
{
	const X11Field *field = list->field;
	uint64_t present =
		field->type == X11_FIELD_STRUCT ? list->count : list->items.length / field->size;

	if (output->full)
		return present;
	if (field->type == X11_FIELD_CHAR &&
	    g_str_equal(x11_field_name(field), "authorization_protocol_data"))
		return 0;
	return MIN(present, field->size == 1 ? SHOWN_BYTES : SHOWN_ITEMS);
}

/* Some masks have a name for a whole value, such as NoEvent or Any. */
static const char *
mask_names(const X11Field *field, uint32_t mask, PrintSymbol *symbol)
{
	const char *whole = x11_enum_name(field->enumeration, mask);
	char *end = symbol->buffer + sizeof(symbol->buffer), *at = symbol->buffer;
	uint32_t unnamed = 0;

	if (whole)
		return whole;
	for (; mask; mask &= mask - 1) {
		const char *name = x11_enum_name(field->enumeration, mask & -mask);

		if (name && strlen(name) + sizeof("||0xffffffff") <= (size_t)(end - at))
			at = stpcpy(stpcpy(at, "|"), name);
		else
			unnamed |= mask & -mask;
	}
	if (at == symbol->buffer)
		return NULL;
	if (unnamed)
		g_snprintf(at, end - at, "|0x%x", unnamed);
	return symbol->buffer + 1;
}

static const char *
window_kind(const X11Server *server, uint32_t id)
{
	X11ResourceKind kind = x11_server_kind(server, id);

	if (kind == X11_RESOURCE_ROOT)
		return "root";
	if (kind == X11_RESOURCE_TOP_LEVEL)
		return "top-level";
	return kind == X11_RESOURCE_CHILD ? "child" : NULL;
}

bool
print_symbol(const PrintLine *line, const X11Field *field, uint64_t value, PrintSymbol *symbol)
{
	symbol->is_atom = field->type == X11_FIELD_ATOM && value != 0;
	symbol->text = NULL;
	if (symbol->is_atom)
		symbol->text = x11_server_atom(line->server, value);
	else if (field->is_mask)
		symbol->text = mask_names(field, value, symbol);
	else if (field->enumeration)
		symbol->text = x11_enum_name(field->enumeration, value);
	if (!symbol->text && field->type == X11_FIELD_RESOURCE && value)
		symbol->text = window_kind(line->server, value);
	return symbol->text != NULL;
}

static void
print_float(GString *text, const X11Field *field, uint64_t bits, const char *not_finite)
{
	union {
		uint32_t bits;
		float value;
	} narrow = { bits };
	union {
		uint64_t bits;
		double value;
	} wide = { bits };
	double value = field->size == 4 ? narrow.value : wide.value;
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	g_ascii_formatd(digits, sizeof(digits), field->size == 4 ? "%.9g" : "%.17g", value);
	out_text(text, isfinite(value) || !not_finite ? digits : not_finite);
}

void
print_number(GString *text, const X11Field *field, uint64_t value, const char *not_finite)
{
	if (field->type == X11_FIELD_FLOAT)
		print_float(text, field, value, not_finite);
	else if (field->type == X11_FIELD_SIGNED)
		out_signed(text, (int64_t)value);
	else
		out_unsigned(text, value, 0);
}

bool
print_property(const PrintLine *line, const X11List *bytes, X11Field *field, X11List *items)
{
	const X11Field *type, *format;
	uint32_t atom, bits;

	if (bytes->field->type != X11_FIELD_BYTE ||
	    !(type = x11_layout_find(line->layout, "type")) || type->type != X11_FIELD_ATOM ||
	    !(format = x11_layout_find(line->layout, "format")))
		return false;
	atom = x11_field_read(type, line->bytes, type->offset);
	bits = x11_field_read(format, line->bytes, format->offset);
	if (bits != 8 && bits != 16 && bits != 32)
		return false;

	*field = (X11Field){ .name = bytes->field->name, .size = bits / 8 };
	if (atom == ATOM_INTEGER)
		field->type = X11_FIELD_SIGNED;
	else if (bits == 8)
		field->type = X11_FIELD_CHAR;
	else if (bits == 32 && atom == ATOM_ATOM)
		field->type = X11_FIELD_ATOM;
	else if (bits == 32 && (atom == ATOM_WINDOW || atom == ATOM_PIXMAP))
		field->type = X11_FIELD_RESOURCE;
	*items = (X11List){ field, bytes->scope, bytes->count / field->size, bytes->items };
	return true;
}

X11List
print_undecoded(const PrintLine *line, X11WalkResult result)
{
	static const X11Field field = { .type = X11_FIELD_BYTE, .size = 1 };
	uint64_t start = x11_pad(result.end);

	/* Without a layout, nothing of a message is decoded. Responses are padded to 32 bytes. */
	if (result.end > 0 && !line->to_server)
		start = MAX(start, X11_RESPONSE_SIZE);
	if (result.status != X11_WALK_WHOLE || start >= line->size)
		return (X11List){ .field = &field };
	return (X11List){
		.field = &field,
		.count = line->size - start,
		.items = slice_part(line->bytes, start, UINT32_MAX),
	};
}
