/* What a trace keeps of each message: resource ids, atoms and sizes. */
#include "capture/recorder/allow_list.h"

#include <xcb/xproto.h>

enum {
	MAX_PROGRAM = 64,
};

G_STATIC_ASSERT((int)X11_MESSAGE_ERROR == (int)TRACE_ERROR);
G_STATIC_ASSERT((int)X11_MESSAGE_INFERRED == (int)TRACE_MESSAGE_INFERRED);

typedef struct {
	const char *name;
	X11Field field; /* without a size if apply_role() finds the value */
} KeptField;

typedef struct {
	unsigned count;
	KeptField fields[TRACE_MAX_ARGS];
} KeptFields;

typedef struct {
	const TraceName *name;
	KeptFields own, reply;
} KeptType;

struct AllowList {
	TraceNames *names;
	GPtrArray *types; /* KeptType, by the index of the X11Type */
};

AllowList *
allow_list_new(TraceNames *names)
{
	AllowList *list = g_new(AllowList, 1);

	*list = (AllowList){ names, g_ptr_array_new_with_free_func(g_free) };
	return list;
}

void
allow_list_free(AllowList *list)
{
	g_ptr_array_unref(list->types);
	g_free(list);
}

static void
keep(KeptFields *kept, const char *name, X11Field field)
{
	if (kept->count < TRACE_MAX_ARGS)
		kept->fields[kept->count++] = (KeptField){ name, field };
}

static bool
is_single(const X11Field *field)
{
	return field && !field->is_list && field->offset != X11_OFFSET_VARIES;
}

static bool
is_id(const X11Field *field)
{
	return is_single(field) &&
	       (field->type == X11_FIELD_RESOURCE || field->type == X11_FIELD_ATOM);
}

static void
keep_named(KeptFields *kept, const X11Layout *layout, const char *field_name, const char *name)
{
	const X11Field *field = x11_layout_find(layout, field_name);

	if (is_single(field))
		keep(kept, name, *field);
}

static void
keep_size(KeptFields *kept, const X11Layout *layout)
{
	keep_named(kept, layout, "width", "width");
	keep_named(kept, layout, "height", "height");
}

/* The fields that are not at a fixed place in xcb-proto, or that go by another name. */
static void
choose_particular_fields(KeptFields *kept, const X11Type *type)
{
	const X11Layout *layout = &type->layout;

	/* Any other x and y might follow the pointer or a text cursor. */
	if (g_str_equal(type->name, "CreateWindow") || g_str_equal(type->name, "GetImage")) {
		keep_named(kept, layout, "x", "x");
		keep_named(kept, layout, "y", "y");
	} else if (g_str_equal(type->name, "CreateColormap")) {
		keep_named(kept, layout, "visual", "visual");
	} else if (g_str_equal(type->name, "MIT-SHM:PutImage")) {
		keep_named(kept, layout, "src_width", "width");
		keep_named(kept, layout, "src_height", "height");
	} else if (g_str_equal(type->name, "DOUBLE-BUFFER:SwapBuffers")) {
		/* The first of its list. */
		keep(kept, "window",
		     (X11Field){ .offset = layout->size, .size = 4, .type = X11_FIELD_RESOURCE });
	} else if (g_str_equal(type->name, "ConfigureWindow")) {
		keep(kept, "width", (X11Field){ 0 });
		keep(kept, "height", (X11Field){ 0 });
	} else if (g_str_equal(type->name, "SendEvent")) {
		keep(kept, "code", (X11Field){ 0 });
		keep(kept, "type", (X11Field){ .type = X11_FIELD_ATOM });
	}
}

static void
choose_request_fields(KeptFields *kept, const X11Type *type)
{
	const char *subject = x11_request_meaning(type->name)->subject;
	KeptFields rest = { 0 };

	keep_size(&rest, &type->layout);
	choose_particular_fields(&rest, type);
	for (unsigned i = 0; i < type->layout.n_fields; i++) {
		X11Field field = *x11_layout_field(&type->layout, i);
		const char *name = x11_field_name(&field);

		/* xcb-proto gives some ids as plain numbers. */
		if (x11_meaning_find_field(subject, &name, 1) == 0)
			field.type = X11_FIELD_RESOURCE;
		/* A drawing request is about its target: the graphics context would only add bulk.
		 */
		if (is_id(&field) && !(kept->count > 0 && g_str_equal(name, "gc")) &&
		    kept->count + rest.count < TRACE_MAX_ARGS)
			keep(kept, name, field);
	}
	for (unsigned i = 0; i < rest.count; i++)
		keep(kept, rest.fields[i].name, rest.fields[i].field);
}

static void
choose_event_fields(KeptFields *kept, const X11Layout *layout)
{
	/* What an event is about: the first of these that it has. */
	static const char *const subjects[] = { "window", "event", "drawable", "requestor",
		                                "owner" };

	for (size_t i = 0; i < G_N_ELEMENTS(subjects) && kept->count == 0; i++)
		if (is_id(x11_layout_find(layout, subjects[i])))
			keep_named(kept, layout, subjects[i], subjects[i]);
	for (unsigned i = 0, n_atoms = 0; i < layout->n_fields; i++) {
		const X11Field *field = x11_layout_field(layout, i);

		if (is_single(field) && field->type == X11_FIELD_ATOM && n_atoms++ < 3)
			keep(kept, x11_field_name(field), *field);
	}
	keep_size(kept, layout);
}

/* "r:window a:property u:width" */
static char *
describe_fields(const KeptFields *kept)
{
	static const char letters[X11_FIELD_ALIGN + 1] = {
		[X11_FIELD_SIGNED] = TRACE_ARG_SIGNED,
		[X11_FIELD_RESOURCE] = TRACE_ARG_RESOURCE,
		[X11_FIELD_VISUAL] = TRACE_ARG_RESOURCE,
		[X11_FIELD_ATOM] = TRACE_ARG_ATOM,
	};
	GString *spec = g_string_new(NULL);

	for (unsigned i = 0; i < kept->count; i++)
		g_string_append_printf(spec, "%s%c:%s", i ? " " : "",
		                       letters[kept->fields[i].field.type] ?: TRACE_ARG_UNSIGNED,
		                       kept->fields[i].name);
	return g_string_free(spec, false);
}

G_GNUC_NO_INLINE static const KeptType *
add_type(AllowList *list, const X11Type *type)
{
	KeptType *kept = g_new0(KeptType, 1);
	TraceNameKind kind = TRACE_NAME_ERROR;

	if (type->kind == X11_TYPE_EVENT) {
		kind = TRACE_NAME_EVENT;
		choose_event_fields(&kept->own, &type->layout);
	} else if (type->kind == X11_TYPE_REQUEST && !x11_type_is_known(type)) {
		kind = TRACE_NAME_OPAQUE;
	} else if (type->kind == X11_TYPE_REQUEST) {
		kind = type->has_reply ? TRACE_NAME_QUERY : TRACE_NAME_REQUEST;
		choose_request_fields(&kept->own, type);
	}
	if (g_str_equal(type->name, "InternAtom"))
		keep_named(&kept->reply, &type->reply, "atom", "atom");

	g_autofree char *own = describe_fields(&kept->own), *reply = describe_fields(&kept->reply);

	kept->name = trace_names_intern(list->names, kind, type->name, own, reply);
	g_ptr_array_set_size(list->types, MAX(list->types->len, type->index + 1U));
	return list->types->pdata[type->index] = kept;
}

static inline const KeptType *
find_type(AllowList *list, const X11Type *type)
{
	if (G_LIKELY(type->index < list->types->len && list->types->pdata[type->index]))
		return list->types->pdata[type->index];
	return add_type(list, type);
}

/* The value for one bit of the mask in the list that follows a request's fixed part, or -1. */
static int64_t
listed_value(const X11Message *request, uint32_t mask, uint32_t bit)
{
	size_t offset = request->type->layout.size + 4 * __builtin_popcount(mask & (bit - 1));

	if (!(mask & bit) || !slice_has(request->bytes, offset, 4))
		return -1;
	return slice_u32(request->bytes, offset);
}

static unsigned
override_redirect_flag(const X11Message *request)
{
	uint32_t mask = slice_u32(request->bytes, request->type->layout.size - 4);
	int64_t value = listed_value(request, mask, XCB_CW_OVERRIDE_REDIRECT);

	if (value < 0)
		return 0;
	return (uint8_t)value ? TRACE_MESSAGE_OVERRIDE_ON : TRACE_MESSAGE_OVERRIDE_OFF;
}

static void
keep_new_size(const X11Message *request, TraceMessage *kept)
{
	uint16_t mask =
		slice_u16(request->bytes, offsetof(xcb_configure_window_request_t, value_mask));

	for (uint32_t bit = XCB_CONFIG_WINDOW_WIDTH; bit <= XCB_CONFIG_WINDOW_HEIGHT; bit <<= 1) {
		int64_t value = listed_value(request, mask, bit);

		kept->args[kept->n_args++] = value < 0 ? 0 : (uint16_t)value;
	}
}

static void
keep_sent_code(const X11Message *request, TraceMessage *kept)
{
	Slice event = slice_part(request->bytes, offsetof(xcb_send_event_request_t, event),
	                         X11_RESPONSE_SIZE);

	kept->args[kept->n_args++] = x11_event_code(event);
	kept->args[kept->n_args++] =
		x11_event_code(event) == XCB_CLIENT_MESSAGE
			? slice_u32(event, offsetof(xcb_client_message_event_t, type))
			: 0;
}

G_GNUC_NO_INLINE static void
apply_role(const X11Message *request, TraceMessage *kept)
{
	const X11Meaning *meaning = request->meaning;

	if (meaning->creates == X11_RESOURCE_CHILD || meaning->role == X11_ROLE_CHANGE_ATTRIBUTES)
		kept->flags |= override_redirect_flag(request);
	if (request->bytes.length != request->size || kept->n_args != 1)
		return;
	if (meaning->role == X11_ROLE_CONFIGURE)
		keep_new_size(request, kept);
	else if (meaning->role == X11_ROLE_SEND_EVENT)
		keep_sent_code(request, kept);
}

/* By convention, buttons 4 to 7 are the wheel: up, down, left and right. */
G_GNUC_NO_INLINE static unsigned
wheel_flag(const X11Message *event)
{
	const X11Field *detail = x11_layout_find(&event->type->layout, "detail");

	/* The detail of a touch is its number. */
	if (!detail || !strstr(event->type->name, "Button") ||
	    !slice_has(event->bytes, detail->offset, detail->size))
		return 0;

	uint64_t button = x11_field_read(detail, event->bytes, detail->offset);

	return button >= 4 && button <= 7 ? TRACE_MESSAGE_WHEEL : 0;
}

void
allow_list_apply(AllowList *list, const X11Message *message, TraceMessage *kept)
{
	const KeptType *type = find_type(list, message->type);
	const KeptFields *fields = message->kind == X11_MESSAGE_REPLY ? &type->reply : &type->own;
	unsigned count = MIN(fields->count, TRACE_MAX_ARGS), i;
	X11Role role = message->meaning->role;

	/* A sender may have put anything in an event, so that keeps only its window, and the atom
	 * that says what one client wants of another. */
	if (message->flags & X11_MESSAGE_SENT)
		count = MIN(count,
		            role == X11_ROLE_CLIENT_MESSAGE || role == X11_ROLE_SELECTION_NOTIFY
		                    ? 2U
		                    : 1U);
	for (i = 0; i < count; i++) {
		const X11Field *field = &fields->fields[i].field;

		if (!field->size || field->offset + field->size > message->bytes.length)
			break;
		kept->args[i] = x11_field_read(field, message->bytes, field->offset);
	}
	kept->n_args = i;
	kept->kind = (TraceMessageKind)message->kind;
	kept->flags = message->flags;
	kept->time_ns = message->time_ns;
	kept->x_seq = message->x_seq;
	kept->length = message->length;
	kept->end_offset = message->end_offset;
	kept->name = type->name;
	kept->request = message->request ? find_type(list, message->request)->name : NULL;
	kept->text = NULL;
	if (role != X11_ROLE_DRAW && i > 0 && message->kind == X11_MESSAGE_REQUEST)
		apply_role(message, kept);
	if (message->meaning->input == X11_INPUT_BUTTON ||
	    message->meaning->input == X11_INPUT_BUTTON_RELEASE)
		kept->flags |= wheel_flag(message);
}

/* WM_CLASS holds an instance name and a class (ICCCM 4.1.2.5). Users choose the instance, as with
 * xterm -name, so it counts only as another spelling of the class. */
char *
allow_list_program(const X11Message *request, const TraceServer *server)
{
	const X11Layout *layout = &request->type->layout;
	Slice bytes = request->bytes;
	uint64_t end = x11_layout_measure(layout, bytes);
	uint32_t window = slice_u32(bytes, offsetof(xcb_change_property_request_t, window));
	char instance[X11_HEAD_SIZE] = "";
	const char *name;
	size_t length;

	if (slice_u32(bytes, offsetof(xcb_change_property_request_t, property)) !=
	            XCB_ATOM_WM_CLASS ||
	    slice_u32(bytes, offsetof(xcb_change_property_request_t, type)) != XCB_ATOM_STRING ||
	    end > MIN(bytes.length, X11_HEAD_SIZE) ||
	    (server->resource_mask && (window & ~server->resource_mask) != server->resource_base))
		return NULL;
	memcpy(instance, bytes.bytes + layout->size, end - layout->size);
	name = instance + strlen(instance) + 1;
	if (g_ascii_strcasecmp(instance, name) == 0)
		name = instance;
	length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-");
	return length > 0 && length <= MAX_PROGRAM && !name[length] ? g_strdup(name) : NULL;
}
