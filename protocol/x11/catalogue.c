/* From the codes in a message to its type and its name in a trace. */
#include "protocol/x11/catalogue.h"

#include "common/text.h"

enum {
	MAX_EXTENSIONS = 1024,
	MAX_NUMBERED_NAMES = 1 << 16,
};

/* What a number stands for in the name of a message that the tables lack. */
typedef enum {
	SERIES_REQUEST,
	SERIES_EVENT,
	SERIES_GENERIC_EVENT,
	SERIES_ERROR,
} Series;

static const struct {
	const char *word;
	TraceNameKind kind;
} series_names[] = {
	[SERIES_REQUEST] = { "Request", TRACE_NAME_OPAQUE },
	[SERIES_EVENT] = { "Event", TRACE_NAME_EVENT },
	[SERIES_GENERIC_EVENT] = { "GenericEvent", TRACE_NAME_EVENT },
	[SERIES_ERROR] = { "Error", TRACE_NAME_ERROR },
};

struct X11Catalogue {
	TraceNames *names;
	const TraceName **by_type, *unknown;
	GHashTable *by_number;
	GHashTable *extension_ids;
	/* By id: the core, those with tables, then those known only by name. */
	const X11Extension *extensions[MAX_EXTENSIONS];
	unsigned n_extensions;
};

/* The extension that a code belongs to. If that is not known, the core stands in. */
typedef struct {
	X11Grant grant;
	const X11Extension *extension;
	bool inferred;
} Owner;

static X11ExtensionId
add_extension(X11Catalogue *catalogue, const X11Extension *extension)
{
	catalogue->extensions[catalogue->n_extensions] = extension;
	g_hash_table_insert(catalogue->extension_ids, (char *)extension->name,
	                    GUINT_TO_POINTER(catalogue->n_extensions));
	return catalogue->n_extensions++;
}

X11Catalogue *
x11_catalogue_new(TraceNames *names)
{
	X11Catalogue *catalogue = g_new0(X11Catalogue, 1);

	catalogue->names = trace_names_ref(names);
	catalogue->by_type = g_new0(const TraceName *, x11_n_types);
	catalogue->by_number = g_hash_table_new(NULL, NULL);
	catalogue->extension_ids = g_hash_table_new(g_str_hash, g_str_equal);
	add_extension(catalogue, &x11_core);
	for (unsigned i = 0; i < x11_n_extensions; i++)
		add_extension(catalogue, &x11_extensions[i]);
	return catalogue;
}

void
x11_catalogue_free(X11Catalogue *catalogue)
{
	if (!catalogue)
		return;
	for (unsigned id = 1 + x11_n_extensions; id < catalogue->n_extensions; id++) {
		g_free((char *)catalogue->extensions[id]->name);
		g_free((X11Extension *)catalogue->extensions[id]);
	}
	g_hash_table_unref(catalogue->extension_ids);
	g_hash_table_unref(catalogue->by_number);
	g_free(catalogue->by_type);
	trace_names_unref(catalogue->names);
	g_free(catalogue);
}

X11ExtensionId
x11_catalogue_extension(X11Catalogue *catalogue, const char *name, size_t length)
{
	void *id = g_hash_table_lookup(catalogue->extension_ids, name);
	g_autofree char *printable = NULL;
	X11Extension *extension;

	if (id && strlen(name) == length)
		return GPOINTER_TO_UINT(id);
	printable = text_printable(name, length);
	if (g_hash_table_lookup_extended(catalogue->extension_ids, printable, NULL, &id))
		return GPOINTER_TO_UINT(id);
	if (catalogue->n_extensions == MAX_EXTENSIONS)
		return 0;
	extension = g_new(X11Extension, 1);
	*extension = (X11Extension){ .name = g_steal_pointer(&printable), .subtyped_event = -1 };
	return add_extension(catalogue, extension);
}

void
x11_catalogue_learn(const X11Catalogue *catalogue, X11Codes *codes, uint8_t major, X11Grant grant)
{
	if (grant.extension)
		x11_codes_learn(codes, major, grant, catalogue->extensions[grant.extension]);
}

G_GNUC_NO_INLINE static const TraceName *
define_name(X11Catalogue *catalogue, const X11Type *type)
{
	const TraceName *name = trace_names_intern(catalogue->names, type->kind, type->name,
	                                           type->layout.spec, type->reply.spec);

	catalogue->by_type[type->index] = name;
	return name;
}

const TraceName *
x11_catalogue_name(X11Catalogue *catalogue, const X11Type *type)
{
	return catalogue->by_type[type->index] ?: define_name(catalogue, type);
}

const TraceName *
x11_catalogue_unknown(X11Catalogue *catalogue)
{
	if (!catalogue->unknown)
		catalogue->unknown = trace_names_intern(catalogue->names, TRACE_NAME_OPAQUE,
		                                        "Unknown", NULL, NULL);
	return catalogue->unknown;
}

/* "SECURITY:Request1"; or "Request139:4" if only the extension's major opcode is known; or
 * "Event70" if not even that is. */
G_GNUC_NO_INLINE static const TraceName *
numbered_name(X11Catalogue *catalogue, Series series, X11ExtensionId id, uint8_t major,
              uint16_t number)
{
	unsigned owner = id ? 256 + id : major;
	void *key = GUINT_TO_POINTER(owner << 18 | series << 16 | number);
	const TraceName *name = g_hash_table_lookup(catalogue->by_number, key);
	const char *word = series_names[series].word;
	g_autofree char *text = NULL;

	if (name)
		return name;
	if (id)
		text = g_strdup_printf("%s:%s%u", catalogue->extensions[id]->name, word, number);
	else if (major)
		text = g_strdup_printf("%s%u:%u", word, major, number);
	else
		text = g_strdup_printf("%s%u", word, number);
	name = trace_names_intern(catalogue->names, series_names[series].kind, text, NULL, NULL);
	if (g_hash_table_size(catalogue->by_number) < MAX_NUMBERED_NAMES)
		g_hash_table_insert(catalogue->by_number, key, (void *)name);
	return name;
}

static inline X11Identity
identity(const X11Vocabulary *vocabulary, Owner owner, const X11Type *type, Series series,
         uint8_t major, uint16_t number)
{
	X11Catalogue *catalogue = vocabulary->catalogue;

	return (X11Identity){
		.type = type,
		.name = type ? x11_catalogue_name(catalogue, type)
		             : numbered_name(catalogue, series, owner.grant.extension, major,
		                             number),
		.inferred = owner.inferred,
	};
}

static inline Owner
find_owner(const X11Vocabulary *vocabulary, uint8_t own_major, uint8_t shared_major)
{
	Owner owner = { 0 };

	if (own_major >= X11_FIRST_MAJOR)
		owner.grant = vocabulary->own.grants[own_major - X11_FIRST_MAJOR];
	if (!owner.grant.extension && shared_major >= X11_FIRST_MAJOR) {
		owner.grant = vocabulary->shared->grants[shared_major - X11_FIRST_MAJOR];
		owner.inferred = owner.grant.extension != 0;
	}
	owner.extension = vocabulary->catalogue->extensions[owner.grant.extension];
	return owner;
}

bool
x11_major_is_known(const X11Vocabulary *vocabulary, uint8_t major)
{
	Owner owner = find_owner(vocabulary, major, major);

	return owner.grant.extension && owner.extension->requests.count > 0;
}

static inline const X11Type *
request_type(Owner owner, X11Opcode opcode)
{
	return x11_table_get(&owner.extension->requests,
	                     owner.grant.extension ? opcode & 0xff : opcode >> 8);
}

const X11Type *
x11_request_type(const X11Vocabulary *vocabulary, X11Opcode opcode)
{
	return request_type(find_owner(vocabulary, opcode >> 8, opcode >> 8), opcode);
}

G_GNUC_NO_INLINE static X11Identity
identify_other_request(const X11Vocabulary *vocabulary, X11Opcode opcode)
{
	uint8_t major = opcode >> 8;
	Owner owner = find_owner(vocabulary, major, major);
	const X11Type *type = request_type(owner, opcode);

	if (major < X11_FIRST_MAJOR)
		return identity(vocabulary, owner, type, SERIES_REQUEST, 0, major);
	return identity(vocabulary, owner, type, SERIES_REQUEST, major, opcode & 0xff);
}

X11Identity
x11_identify_request(const X11Vocabulary *vocabulary, X11Opcode opcode)
{
	const X11Type *core = x11_table_get(&x11_core.requests, opcode >> 8);

	if (!core)
		return identify_other_request(vocabulary, opcode);
	return (X11Identity){ core, x11_catalogue_name(vocabulary->catalogue, core), false };
}

static X11Identity
identify_generic_event(const X11Vocabulary *vocabulary, uint8_t major, uint16_t number)
{
	Owner owner = find_owner(vocabulary, major, major);

	return identity(vocabulary, owner, x11_table_get(&owner.extension->generic_events, number),
	                SERIES_GENERIC_EVENT, major, number);
}

X11Identity
x11_identify_event(const X11Vocabulary *vocabulary, Slice event)
{
	uint8_t code = x11_event_code(event);
	Owner owner = { .extension = &x11_core };
	const X11Type *type = NULL;

	if (code == X11_GENERIC_EVENT)
		return identify_generic_event(vocabulary, slice_u8(event, 1), slice_u16(event, 8));
	if (code >= X11_FIRST_EVENT)
		owner = find_owner(vocabulary, vocabulary->own.event_owners[code - X11_FIRST_EVENT],
		                   vocabulary->shared->event_owners[code - X11_FIRST_EVENT]);
	code -= owner.grant.first_event;
	if (code == owner.extension->subtyped_event)
		type = x11_table_get(&owner.extension->subtypes, slice_u8(event, 1));
	if (!type)
		type = x11_table_get(&owner.extension->events, code);
	return identity(vocabulary, owner, type, SERIES_EVENT, 0, code);
}

X11Identity
x11_identify_error(const X11Vocabulary *vocabulary, uint8_t code)
{
	Owner owner = { .extension = &x11_core };

	if (code >= X11_FIRST_ERROR)
		owner = find_owner(vocabulary, vocabulary->own.error_owners[code - X11_FIRST_ERROR],
		                   vocabulary->shared->error_owners[code - X11_FIRST_ERROR]);
	code -= owner.grant.first_error;
	return identity(vocabulary, owner, x11_table_get(&owner.extension->errors, code),
	                SERIES_ERROR, 0, code);
}
