/* From the codes in a message to its type and meaning. */
#include "protocol/x11/wire/catalogue.h"

#include <glib.h>

#include "common/text.h"

enum {
	MAX_EXTENSIONS = 1024,
	MAX_NUMBERED_TYPES = 1 << 15, /* beyond which all of a kind are "Other" */
};

/* What a number stands for in the name of a message that the tables lack. */
typedef enum {
	NUMBER_REQUEST,
	NUMBER_EVENT,
	NUMBER_GENERIC_EVENT,
	NUMBER_ERROR,
} NumberKind;

static const struct {
	const char *word;
	X11TypeKind kind;
} number_kinds[] = {
	[NUMBER_REQUEST] = { "Request", X11_TYPE_REQUEST },
	[NUMBER_EVENT] = { "Event", X11_TYPE_EVENT },
	[NUMBER_GENERIC_EVENT] = { "GenericEvent", X11_TYPE_EVENT },
	[NUMBER_ERROR] = { "Error", X11_TYPE_ERROR },
};

struct X11Catalogue {
	X11TypeFacts *facts;   /* by index; the last is for all the types that are made up */
	GHashTable *by_number; /* those types */
	GHashTable *extension_ids;
	/* By id: the core, those with tables, then those known only by name. */
	const X11Extension *extensions[MAX_EXTENSIONS];
	unsigned n_extensions;
};

/* The extension that a code belongs to. If that is not known, the core stands in. */
typedef struct {
	X11ExtensionCodes given;
	const X11Extension *extension;
	bool inferred;
} CodeOwner;

static X11ExtensionId
add_extension(X11Catalogue *catalogue, const X11Extension *extension)
{
	catalogue->extensions[catalogue->n_extensions] = extension;
	g_hash_table_insert(catalogue->extension_ids, (char *)extension->name,
	                    GUINT_TO_POINTER(catalogue->n_extensions));
	return catalogue->n_extensions++;
}

X11Catalogue *
x11_catalogue_new(void)
{
	X11Catalogue *catalogue = g_new0(X11Catalogue, 1);

	catalogue->facts = g_new0(X11TypeFacts, x11_n_types + 1);
	catalogue->facts[x11_n_types].meaning = x11_request_meaning("");
	catalogue->by_number = g_hash_table_new_full(NULL, NULL, NULL, g_free);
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
	g_free(catalogue->facts);
	g_free(catalogue);
}

X11ExtensionId
x11_catalogue_extension(X11Catalogue *catalogue, const char *name, size_t length)
{
	g_autofree char *printable = text_printable(name, length);
	X11Extension *extension;
	void *id;

	if (g_hash_table_lookup_extended(catalogue->extension_ids, printable, NULL, &id))
		return GPOINTER_TO_UINT(id);
	if (catalogue->n_extensions == MAX_EXTENSIONS)
		return 0;
	extension = g_new(X11Extension, 1);
	*extension = (X11Extension){ .name = g_steal_pointer(&printable), .subtyped_event = -1 };
	return add_extension(catalogue, extension);
}

void
x11_catalogue_learn(const X11Catalogue *catalogue, X11Codes *codes, uint8_t major,
                    X11ExtensionCodes given)
{
	if (given.extension)
		x11_codes_learn(codes, major, given, catalogue->extensions[given.extension]);
}

G_GNUC_NO_INLINE static void
find_facts(const X11Type *type, X11TypeFacts *facts)
{
	facts->meaning =
		type->kind == X11_TYPE_EVENT
			? x11_event_meaning(type->name)
			: x11_request_meaning(type->kind == X11_TYPE_REQUEST ? type->name : "");
	for (unsigned i = type->layout.n_fields; i-- > 0;) {
		const X11Field *field = x11_layout_field(&type->layout, i);

		if (field->type == X11_FIELD_RESOURCE && !field->is_list)
			facts->id_offset = field->offset;
	}
}

const X11TypeFacts *
x11_catalogue_facts(X11Catalogue *catalogue, const X11Type *type)
{
	X11TypeFacts *facts = &catalogue->facts[MIN(type->index, x11_n_types)];

	if (G_UNLIKELY(!facts->meaning))
		find_facts(type, facts);
	return facts;
}

/* The type under this key; a new one has an empty name. */
static X11Type *
make_type(X11Catalogue *catalogue, uint32_t key, X11TypeKind kind)
{
	X11Type *type = g_hash_table_lookup(catalogue->by_number, GUINT_TO_POINTER(key));

	if (!type) {
		type = g_new0(X11Type, 1);
		type->index = x11_n_types + g_hash_table_size(catalogue->by_number);
		type->kind = kind;
		g_hash_table_insert(catalogue->by_number, GUINT_TO_POINTER(key), type);
	}
	return type;
}

const X11Type *
x11_catalogue_unknown(X11Catalogue *catalogue)
{
	X11Type *type = make_type(catalogue, UINT32_MAX, X11_TYPE_REQUEST);

	g_strlcpy(type->name, "Unknown", sizeof(type->name));
	return type;
}

/* "SECURITY:Request1"; or "Request139:4" if only the extension's major opcode is known; or
 * "Event70" if not even that is. */
static const X11Type *
numbered_type(X11Catalogue *catalogue, NumberKind kind, X11ExtensionId id, uint8_t major,
              uint16_t number)
{
	uint32_t key = (id ? 256 + id : major) << 18 | kind << 16 | number;
	const char *word = number_kinds[kind].word;
	bool other = g_hash_table_size(catalogue->by_number) >= MAX_NUMBERED_TYPES &&
	             !g_hash_table_contains(catalogue->by_number, GUINT_TO_POINTER(key));
	X11Type *type =
		make_type(catalogue, other ? UINT32_MAX - 1 - kind : key, number_kinds[kind].kind);

	if (type->name[0])
		return type;
	if (other)
		g_strlcpy(type->name, "Other", sizeof(type->name));
	else if (id)
		g_snprintf(type->name, sizeof(type->name), "%.36s:%s%u",
		           catalogue->extensions[id]->name, word, number);
	else if (major)
		g_snprintf(type->name, sizeof(type->name), "%s%u:%u", word, major, number);
	else
		g_snprintf(type->name, sizeof(type->name), "%s%u", word, number);
	return type;
}

static inline X11Identity
identity(const X11KnownCodes *codes, CodeOwner owner, const X11Type *type, NumberKind kind,
         uint8_t major, uint16_t number)
{
	if (!type)
		type = numbered_type(codes->catalogue, kind, owner.given.extension, major, number);
	return (X11Identity){ type, owner.inferred };
}

static inline CodeOwner
find_owner(const X11KnownCodes *codes, uint8_t own_major, uint8_t shared_major)
{
	CodeOwner owner = { 0 };

	if (own_major >= X11_FIRST_MAJOR)
		owner.given = codes->own.by_major[own_major - X11_FIRST_MAJOR];
	if (!owner.given.extension && shared_major >= X11_FIRST_MAJOR) {
		owner.given = codes->shared->by_major[shared_major - X11_FIRST_MAJOR];
		owner.inferred = owner.given.extension != 0;
	}
	owner.extension = codes->catalogue->extensions[owner.given.extension];
	return owner;
}

bool
x11_major_is_known(const X11KnownCodes *codes, uint8_t major)
{
	CodeOwner owner = find_owner(codes, major, major);

	return owner.given.extension && owner.extension->requests.count > 0;
}

static inline const X11Type *
request_type(CodeOwner owner, X11Opcode opcode)
{
	return x11_table_get(&owner.extension->requests,
	                     owner.given.extension ? opcode & 0xff : opcode >> 8);
}

const X11Type *
x11_request_type(const X11KnownCodes *codes, X11Opcode opcode)
{
	return request_type(find_owner(codes, opcode >> 8, opcode >> 8), opcode);
}

G_GNUC_NO_INLINE static X11Identity
identify_other_request(const X11KnownCodes *codes, X11Opcode opcode)
{
	uint8_t major = opcode >> 8;
	CodeOwner owner = find_owner(codes, major, major);
	const X11Type *type = request_type(owner, opcode);

	if (major < X11_FIRST_MAJOR)
		return identity(codes, owner, type, NUMBER_REQUEST, 0, major);
	return identity(codes, owner, type, NUMBER_REQUEST, major, opcode & 0xff);
}

X11Identity
x11_identify_request(const X11KnownCodes *codes, X11Opcode opcode)
{
	const X11Type *core = x11_table_get(&x11_core.requests, opcode >> 8);

	return core ? (X11Identity){ core, false } : identify_other_request(codes, opcode);
}

static X11Identity
identify_generic_event(const X11KnownCodes *codes, uint8_t major, uint16_t number)
{
	CodeOwner owner = find_owner(codes, major, major);

	return identity(codes, owner, x11_table_get(&owner.extension->generic_events, number),
	                NUMBER_GENERIC_EVENT, major, number);
}

X11Identity
x11_identify_event(const X11KnownCodes *codes, Slice event)
{
	uint8_t code = x11_event_code(event);
	CodeOwner owner = { .extension = &x11_core };
	const X11Type *type = NULL;

	if (code == X11_GENERIC_EVENT)
		return identify_generic_event(codes, slice_u8(event, 1), slice_u16(event, 8));
	if (code >= X11_FIRST_EVENT)
		owner = find_owner(codes, codes->own.event_owners[code - X11_FIRST_EVENT],
		                   codes->shared->event_owners[code - X11_FIRST_EVENT]);
	code -= owner.given.first_event;
	if (code == owner.extension->subtyped_event)
		type = x11_table_get(&owner.extension->subtypes, slice_u8(event, 1));
	if (!type)
		type = x11_table_get(&owner.extension->events, code);
	return identity(codes, owner, type, NUMBER_EVENT, 0, code);
}

X11Identity
x11_identify_error(const X11KnownCodes *codes, uint8_t code)
{
	CodeOwner owner = { .extension = &x11_core };

	if (code >= X11_FIRST_ERROR)
		owner = find_owner(codes, codes->own.error_owners[code - X11_FIRST_ERROR],
		                   codes->shared->error_owners[code - X11_FIRST_ERROR]);
	code -= owner.given.first_error;
	return identity(codes, owner, x11_table_get(&owner.extension->errors, code), NUMBER_ERROR,
	                0, code);
}
