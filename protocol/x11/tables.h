/* The messages of the core protocol and its extensions, as generate_tables.py writes them. */
#pragma once

#include "protocol/trace/names.h"
#include "protocol/x11/wire.h"

typedef struct {
	uint8_t offset, size;
	char type; /* a TraceArgType */
} X11Field;

typedef struct {
	uint16_t size;   /* of the fixed part */
	uint16_t stride; /* what follows is a multiple of this; 0 if nothing does */
	bool has_text;   /* what follows is a name that a trace may keep */
	uint8_t n_args;
	X11Field args[TRACE_MAX_ARGS];
	const char *spec;
	uint64_t padding; /* a bit for each unused byte among the first 64 */
	/* The length less its last padding, where the fixed part tells it; otherwise NULL. */
	uint64_t (*measure)(Slice bytes);
} X11Layout;

typedef enum {
	X11_ROLE_NONE,
	X11_ROLE_QUERY_EXTENSION,
	X11_ROLE_ENABLE_BIG_REQUESTS,
	X11_ROLE_CHANGE_PROPERTY,
	X11_ROLE_GET_PROPERTY,
	X11_ROLE_FONT_SERIES,
	X11_ROLE_RECORD_SERIES,
	X11_ROLE_PRINT_SERIES,
	X11_ROLE_GLX_CONFIGS,
	X11_ROLE_GLX_VENDOR,
} X11Role;

typedef struct {
	const char *name;
	unsigned index; /* below x11_n_types */
	TraceNameKind kind;
	X11Role role;
	bool comparable; /* its replies may be marked as repeats */
	X11Layout layout, reply;
} X11Type;

typedef struct {
	const X11Type *const *types;
	unsigned count;
} X11Table;

typedef struct {
	const char *name;
	X11Table requests, events, generic_events, errors;
	X11Table subtypes; /* of event number `subtyped_event`, told apart by byte 1 */
	int subtyped_event;
} X11Extension;

extern const X11Extension x11_core, x11_extensions[];
extern const unsigned x11_n_extensions, x11_n_types;

static inline const X11Type *
x11_table_get(const X11Table *table, unsigned number)
{
	return number < table->count ? table->types[number] : NULL;
}

/* The length that a message should have, less its last padding; 0 if its start does not tell. */
static inline uint64_t
x11_layout_measure(const X11Layout *layout, Slice head)
{
	if (layout->stride == 0)
		return layout->size;
	return layout->measure ? layout->measure(head) : 0;
}
