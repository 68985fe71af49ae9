/* Goes through the fields of a message, as the tables describe them. */
#include "protocol/x11/schema/walk.h"

#include <sys/param.h>

typedef struct {
	Slice bytes;
	uint64_t length;
	uint64_t at; /* never beyond `length` */
	X11WalkStatus status;
	const X11Visitor *visitor; /* NULL while passing over structs that are not wanted */
	void *data;
} X11Walk;

static void walk_layout(X11Walk *walk, const X11Layout *layout, const X11Scope *outer);

/* Moves over `count` items, whether or not we have their bytes. */
static void
advance(X11Walk *walk, uint64_t count, unsigned size)
{
	if (count <= (walk->length - walk->at) / size)
		walk->at += count * size;
	else
		walk->status = X11_WALK_MALFORMED;
}

/* Moves over `count` items, and returns the whole ones among them that we have. */
static Slice
take(X11Walk *walk, uint64_t count, unsigned size)
{
	Slice items = slice_part(walk->bytes, walk->at, UINT32_MAX);
	uint64_t present = MIN(count, items.length / size);

	items.length = present * size;
	advance(walk, count, size);
	if (present < count && walk->status == X11_WALK_WHOLE)
		walk->status = X11_WALK_CUT;
	return items;
}

/* Some requests leave out the padding at their end, so it never makes a message malformed. */
static void
skip_to(X11Walk *walk, uint64_t offset)
{
	walk->at = MIN(offset, walk->length);
}

static void
walk_struct(X11Walk *walk, const X11Field *field, const X11Scope *scope)
{
	bool announce = walk->visitor && walk->visitor->begin_struct && field->name;

	if (announce)
		walk->visitor->begin_struct(walk->data, field);
	walk_layout(walk, &x11_layouts[field->layout], scope);
	if (announce)
		walk->visitor->end_struct(walk->data);
}

/* Returns how many were begun. Each struct takes at least a byte, so the message ends the loop. */
static uint64_t
walk_structs(X11Walk *walk, const X11List *list, uint64_t count)
{
	uint64_t done;

	for (done = 0; done < count && walk->status == X11_WALK_WHOLE; done++) {
		if (walk->at >= walk->bytes.length) {
			if (list->field->count || walk->at < walk->length)
				take(walk, 1, 1);
			break;
		}
		walk_struct(walk, list->field, list->scope);
	}
	return done;
}

static void
walk_struct_list(X11Walk *walk, const X11List *list)
{
	const X11Visitor *visitor = walk->visitor;
	bool announce = visitor && visitor->begin_list;
	uint64_t wanted = announce ? visitor->begin_list(walk->data, list) : list->count;
	uint64_t visited = walk_structs(walk, list, MIN(wanted, list->count));

	walk->visitor = NULL;
	if (!list->field->size)
		walk_structs(walk, list, list->count - visited);
	else if (walk->status == X11_WALK_WHOLE)
		take(walk, list->count - visited, list->field->size);
	walk->visitor = visitor;
	if (announce)
		visitor->end_list(walk->data, list, visited);
}

static void
walk_list(X11Walk *walk, const X11Field *field, const X11Scope *scope)
{
	X11List list = { .field = field, .scope = scope };

	list.count = field->count ? x11_evaluate(field->count, scope)
	                          : (walk->length - walk->at) / MAX(field->size, 1);
	if (field->type == X11_FIELD_STRUCT) {
		walk_struct_list(walk, &list);
		return;
	}
	list.items = take(walk, list.count, field->size);
	if (walk->visitor)
		walk->visitor->values(walk->data, &list);
}

static void
walk_value(X11Walk *walk, const X11Field *field)
{
	if (!slice_has(walk->bytes, walk->at, field->size)) {
		take(walk, 1, field->size);
		return;
	}
	if (walk->visitor)
		walk->visitor->value(walk->data, field,
		                     x11_field_read(field, walk->bytes, walk->at));
	walk->at += field->size;
}

static void
walk_field(X11Walk *walk, const X11Field *field, const X11Scope *scope)
{
	if (field->is_list)
		walk_list(walk, field, scope);
	else if (field->type == X11_FIELD_STRUCT)
		walk_struct(walk, field, scope);
	else if (field->type == X11_FIELD_PAD)
		skip_to(walk, walk->at + field->size);
	else if (field->type == X11_FIELD_ALIGN)
		skip_to(walk, roundup(walk->at, field->size));
	else
		walk_value(walk, field);
}

static void
walk_layout(X11Walk *walk, const X11Layout *layout, const X11Scope *outer)
{
	uint64_t start = walk->at;
	X11Scope scope = { slice_part(walk->bytes, start, UINT32_MAX), walk->length - start,
		           outer };

	for (unsigned i = 0; i < layout->n_fields && walk->status == X11_WALK_WHOLE; i++) {
		const X11Field *field = x11_layout_field(layout, i);

		if (field->condition && !x11_evaluate(field->condition, &scope))
			continue;
		if (field->offset != X11_OFFSET_VARIES)
			skip_to(walk, start + field->offset);
		walk_field(walk, field, &scope);
	}
	if (walk->status != X11_WALK_WHOLE)
		return;
	skip_to(walk, MAX(walk->at, start + layout->size));
	/* A struct that states its own length may have parts that are newer than our tables. */
	if (outer && layout->measure)
		skip_to(walk, MAX(walk->at, start + x11_evaluate(layout->measure, &scope)));
}

X11WalkResult
x11_walk(const X11Layout *layout, Slice bytes, uint64_t length, const X11Visitor *visitor,
         void *data)
{
	X11Walk walk = {
		.bytes = slice_part(bytes, 0, length),
		.length = length,
		.visitor = visitor,
		.data = data,
	};

	walk_layout(&walk, layout, NULL);
	return (X11WalkResult){ walk.status, walk.at };
}
