/* Every message and field of the core protocol and its extensions, from xcb-proto.
 *
 * generate.py writes the tables. They refer to each other by index, not by pointer, so that the
 * dynamic linker has next to nothing to relocate. Index 0 means none. */
#pragma once

#include "common/slice.h"

typedef enum {
	X11_FIELD_UNSIGNED,
	X11_FIELD_SIGNED,
	X11_FIELD_FLOAT,
	X11_FIELD_CHAR,
	X11_FIELD_BYTE, /* of a list whose contents xcb-proto does not describe */
	X11_FIELD_RESOURCE,
	X11_FIELD_ATOM,
	X11_FIELD_VISUAL,
	X11_FIELD_STRUCT, /* or a union, a switch, or one case of a switch */
	X11_FIELD_PAD,    /* `size` unused bytes */
	X11_FIELD_ALIGN,  /* unused bytes up to a multiple of `size` */
} X11FieldType;

enum {
	X11_OFFSET_VARIES = UINT16_MAX
};

typedef struct {
	uint32_t name;        /* see x11_field_name(); empty for padding and for unnamed cases */
	uint16_t offset;      /* from the start of its layout, or X11_OFFSET_VARIES */
	uint16_t size;        /* of the value, or of each item of a list; 0 if that varies */
	uint16_t layout;      /* of a struct */
	uint16_t enumeration; /* the names of its values, or of its bits */
	uint16_t count;       /* an expression; a list without one fills the rest of the message */
	uint16_t condition;   /* an expression: a case or a union's member is present if not 0 */
	uint8_t type;         /* an X11FieldType */
	bool is_list, is_mask;
} X11Field;

/* A fixed part, then perhaps a tail whose length varies. The fields leave out a message's header
 * (its codes, length and sequence number) and the padding in the fixed part. */
typedef struct {
	uint64_t padding; /* a bit for each of the first 64 bytes that is unused or a sequence
	                     number */
	uint16_t first_field, n_fields;
	uint16_t size;    /* of the fixed part, with the header */
	uint16_t stride;  /* the tail is a multiple of this; 0 if there is none */
	uint16_t measure; /* an expression for the length, where the fixed part tells it */
} X11Layout;

typedef enum {
	X11_TYPE_REQUEST,
	X11_TYPE_EVENT,
	X11_TYPE_ERROR,
	X11_TYPE_SETUP,
} X11TypeKind;

typedef struct {
	char name[56];  /* "GetProperty", "RENDER:Composite" */
	uint16_t index; /* in x11_types */
	uint8_t kind;   /* an X11TypeKind */
	bool has_reply;
	X11Layout layout, reply;
} X11Type;

typedef struct {
	const uint16_t *indices; /* in x11_types */
	unsigned count;
} X11Table;

typedef struct {
	const char *name; /* as in QueryExtension; empty for the core */
	X11Table requests, events, generic_events, errors;
	X11Table subtypes;  /* of event number `subtyped_event`, told apart by byte 1 */
	int subtyped_event; /* or -1 */
} X11Extension;

typedef struct {
	uint32_t name, value;
} X11EnumItem;

typedef struct {
	uint16_t first_item, n_items;
} X11Enum;

/* What an expression reads: a struct or message, and those around it. */
typedef struct X11Scope {
	Slice bytes;     /* those that we have, from its start */
	uint64_t length; /* from its start to the end of the message */
	const struct X11Scope *outer;
} X11Scope;

/* The server's answers to a setup are numbered by their first byte: 0 to 2. */
enum {
	X11_SETUP_REQUEST = 3
};

extern const X11Extension x11_core, x11_extensions[];
extern const X11Table x11_setups;
extern const X11Type x11_types[]; /* from 1 to x11_n_types - 1 */
extern const X11Layout x11_layouts[];
extern const X11Field x11_fields[];
extern const X11Enum x11_enums[];
extern const X11EnumItem x11_enum_items[];
extern const char x11_strings[];
extern const unsigned x11_n_extensions, x11_n_types, x11_atom_enum;

uint64_t x11_evaluate(unsigned expression, const X11Scope *scope);

/* These return NULL if there is none. They search, so keep the result. */
const X11Field *x11_layout_find(const X11Layout *layout, const char *name);
const char *x11_enum_name(unsigned enumeration, uint32_t value);
const char *x11_predefined_atom(uint32_t atom);

static inline const X11Type *
x11_table_get(const X11Table *table, unsigned number)
{
	return number < table->count && table->indices[number] ? &x11_types[table->indices[number]]
	                                                       : NULL;
}

static inline const X11Field *
x11_layout_field(const X11Layout *layout, unsigned i)
{
	return &x11_fields[layout->first_field + i];
}

static inline const char *
x11_field_name(const X11Field *field)
{
	return x11_strings + field->name;
}

/* The number at `offset`, with its sign extended; a float's bits. Beyond the end it is 0. */
static inline uint64_t
x11_field_read(const X11Field *field, Slice bytes, size_t offset)
{
	bool is_signed = field->type == X11_FIELD_SIGNED;

	switch (field->size) {
	case 1:
		return is_signed ? (int8_t)slice_u8(bytes, offset) : slice_u8(bytes, offset);
	case 2:
		return is_signed ? (int16_t)slice_u16(bytes, offset) : slice_u16(bytes, offset);
	case 4:
		return is_signed ? (int64_t)(int32_t)slice_u32(bytes, offset)
		                 : slice_u32(bytes, offset);
	default:
		return slice_u64(bytes, offset);
	}
}

/* The length that a message should have, less its last padding; 0 if its start does not tell. */
static inline uint64_t
x11_layout_measure(const X11Layout *layout, Slice head)
{
	if (layout->stride == 0)
		return layout->size;
	return layout->measure ? x11_evaluate(layout->measure, &(X11Scope){ .bytes = head }) : 0;
}
