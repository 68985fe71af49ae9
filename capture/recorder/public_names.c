/* Which names of atoms, extensions, fonts and colours a trace may keep. */
#include "capture/recorder/public_names.h"

enum {
	MAX_DIGITS = 5, /* of a number that counts screens, pixels or the like */
	MAX_NAMES = 1 << 16,
};

static const char known_names[] =
#include "capture/recorder/known-names.inc"
	;
static const char known_words[] =
#include "capture/recorder/known-words.inc"
	;

/* Both are filled when first needed. */
struct PublicNames {
	GHashTable *names, *words;
	GStringChunk *strings;
};

PublicNames *
public_names_new(void)
{
	PublicNames *names = g_new(PublicNames, 1);

	names->names = g_hash_table_new(g_str_hash, g_str_equal);
	names->words = g_hash_table_new(g_str_hash, g_str_equal);
	names->strings = g_string_chunk_new(sizeof(known_names));
	return names;
}

void
public_names_free(PublicNames *names)
{
	g_hash_table_unref(names->names);
	g_hash_table_unref(names->words);
	g_string_chunk_free(names->strings);
	g_free(names);
}

static bool
is_listed(PublicNames *names, GHashTable *set, const char *list, const char *text)
{
	if (g_hash_table_size(set) == 0) {
		char *rest = g_string_chunk_insert(names->strings, list);

		for (char *line; (line = strsep(&rest, "\n"));)
			g_hash_table_add(set, line);
	}
	return g_hash_table_contains(set, text);
}

/* A family is listed with # for the number that ends its names. */
static bool
is_known_name(PublicNames *names, const char *name)
{
	size_t length = strlen(name), stem = length;

	if (is_listed(names, names->names, known_names, name))
		return true;
	while (stem > 0 && g_ascii_isdigit(name[stem - 1]))
		stem--;

	g_autofree char *family = g_strdup_printf("%.*s#", (int)stem, name);

	return stem < length && length - stem <= MAX_DIGITS &&
	       g_hash_table_contains(names->names, family);
}

/* "-*-helvetica-bold-r-*--12-*", "light blue" */
static bool
is_of_known_words(PublicNames *names, const char *name)
{
	for (size_t length; *name; name += length) {
		if ((length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z))) {
			g_autofree char *word = g_ascii_strdown(name, length);

			if (!is_listed(names, names->words, known_words, word))
				return false;
		} else if ((length = strspn(name, G_CSET_DIGITS))) {
			if (length > MAX_DIGITS)
				return false;
		} else if (!(length = strspn(name, "-*? _"))) {
			return false;
		}
	}
	return true;
}

bool
public_names_has(PublicNames *names, X11TextKind kind, const char *name)
{
	/* A server makes an atom of each font's full name. */
	bool by_words = kind == X11_TEXT_FONT || kind == X11_TEXT_COLOUR || *name == '-';

	return is_known_name(names, name) || (by_words && is_of_known_words(names, name));
}

void
public_names_add(PublicNames *names, const char *name)
{
	if (!is_known_name(names, name) && g_hash_table_size(names->names) < MAX_NAMES)
		g_hash_table_add(names->names, g_string_chunk_insert(names->strings, name));
}
