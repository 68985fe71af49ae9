/* Which messages and connections the user wants printed. */
#include "capture/print/filter.h"

#include <fnmatch.h>

#include "common/cli.h"

typedef struct {
	GStrv patterns;
	bool *by_type; /* whether any pattern matches each type of the tables */
} PrintNames;

struct PrintFilter {
	PrintNames only, except;
	GHashTable *connections; /* empty for all */
};

static GStrv
split_words(char **values)
{
	g_autofree char *joined = values ? g_strjoinv(",", values) : g_strdup("");

	return g_regex_split_simple("[,\\s]+", g_strstrip(g_strdelimit(joined, ",", ' ')), 0, 0);
}

/* "RENDER:Composite" also goes by "RENDER" and by "Composite". */
static bool
matches(const char *pattern, const char *name)
{
	const char *colon = strrchr(name, ':');
	g_autofree char *extension = colon ? g_strndup(name, colon - name) : NULL;

	return fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
	       (colon && (fnmatch(pattern, colon + 1, FNM_CASEFOLD) == 0 ||
	                  fnmatch(pattern, extension, FNM_CASEFOLD) == 0));
}

static bool
names_init(PrintNames *names, const char *option, char **values, GError **error)
{
	names->patterns = split_words(values);
	names->by_type = g_new0(bool, x11_n_types);
	if (values && !names->patterns[0])
		return fail(error, "%s needs a name", option);
	for (char **pattern = names->patterns; *pattern; pattern++) {
		char last = (*pattern)[strlen(*pattern) - 1];
		/* What the tables lack has a name such as "SECURITY:Request1". */
		bool found = last == '*' || g_ascii_isdigit(last);

		for (unsigned i = 1; i < x11_n_types; i++)
			if (matches(*pattern, x11_types[i].name))
				found = names->by_type[i] = true;
		if (!found)
			return fail(error,
			            "%s: no message or extension that xcap knows is called \"%s\"; "
			            "for another extension, write '%s:*'",
			            option, *pattern, *pattern);
	}
	return true;
}

static bool
names_match(const PrintNames *names, const X11Type *type)
{
	if (!type)
		return false;
	if (type->index < x11_n_types)
		return names->by_type[type->index];
	for (char **pattern = names->patterns; *pattern; pattern++)
		if (matches(*pattern, type->name))
			return true;
	return false;
}

PrintFilter *
print_filter_new(char **only, char **except, char **connections, GError **error)
{
	g_autoptr(PrintFilter) filter = g_new0(PrintFilter, 1);
	g_auto(GStrv) numbers = split_words(connections);
	guint64 number;

	filter->connections = g_hash_table_new(NULL, NULL);
	if (!names_init(&filter->only, "--print-only", only, error) ||
	    !names_init(&filter->except, "--print-except", except, error))
		return NULL;
	for (char **word = numbers; connections && (*word || word == numbers); word++) {
		if (!*word ||
		    !g_ascii_string_to_unsigned(*word, 10, 1, UINT32_MAX, &number, NULL)) {
			fail(error, "--print-connection needs numbers from 1, not \"%s\"",
			     *word ?: "");
			return NULL;
		}
		g_hash_table_add(filter->connections, GUINT_TO_POINTER(number));
	}
	return g_steal_pointer(&filter);
}

void
print_filter_free(PrintFilter *filter)
{
	if (!filter)
		return;
	g_strfreev(filter->only.patterns);
	g_free(filter->only.by_type);
	g_strfreev(filter->except.patterns);
	g_free(filter->except.by_type);
	g_hash_table_unref(filter->connections);
	g_free(filter);
}

bool
print_filter_admits_connection(const PrintFilter *filter, uint32_t connection)
{
	return g_hash_table_size(filter->connections) == 0 ||
	       g_hash_table_contains(filter->connections, GUINT_TO_POINTER(connection));
}

bool
print_filter_admits(const PrintFilter *filter, const X11Type *type, const X11Type *request)
{
	return (!filter->only.patterns[0] || names_match(&filter->only, type) ||
	        names_match(&filter->only, request)) &&
	       !names_match(&filter->except, type) && !names_match(&filter->except, request);
}
