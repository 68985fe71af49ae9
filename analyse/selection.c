/* The connections that --connection names. */
#include "analyse/selection.h"

#include <pwd.h>

#include "common/cli.h"

typedef struct {
	enum {
		SELECT_ID,
		SELECT_PID,
		SELECT_USER,
		SELECT_DISPLAY,
		SELECT_PROGRAM,
	} kind;
	const char *text;
	guint64 number;
	bool found;
} Selector;

typedef struct {
	Selector *selectors; /* ended by one without text */
	GHashTable *chosen;
} Selection;

static Selector
parse_selector(const char *name)
{
	g_autofree char *key = g_strstrip(g_ascii_strdown(name, strcspn(name, "=")));
	const char *value = strchr(name, '=');
	Selector selector = { SELECT_PROGRAM, name, UINT64_MAX, false };

	value = value ? value + strspn(value, "= ") : NULL;
	if (!value && *name == ':') {
		selector.kind = SELECT_DISPLAY;
		value = name;
	} else if (!value) {
		if (g_ascii_string_to_unsigned(name, 10, 1, UINT32_MAX, &selector.number, NULL))
			selector.kind = SELECT_ID;
		return selector;
	} else if (g_str_equal(key, "program")) {
		selector.text = value;
	} else if (g_str_equal(key, "pid")) {
		selector.kind = SELECT_PID;
	} else if (g_str_equal(key, "display")) {
		selector.kind = SELECT_DISPLAY;
	} else if (g_str_equal(key, "user") || g_str_equal(key, "uid")) {
		selector.kind = SELECT_USER;
	}

	/* A display may be written as in DISPLAY: "localhost:10.0". */
	const char *colon = selector.kind == SELECT_DISPLAY ? strrchr(value, ':') : NULL;
	g_autofree char *digits =
		colon ? g_strndup(colon + 1, strcspn(colon + 1, ".")) : g_strdup(value);
	const struct passwd *user = selector.kind == SELECT_USER ? getpwnam(value) : NULL;

	if (user)
		selector.number = user->pw_uid;
	else
		g_ascii_string_to_unsigned(digits, 10, selector.kind == SELECT_PID,
		                           TRACE_UNKNOWN - 1, &selector.number, NULL);
	return selector;
}

static bool
selects(const Selector *selector, const TraceConnection *connection)
{
	switch (selector->kind) {
	case SELECT_ID:
		return selector->number == connection->recorded_id;
	case SELECT_PID:
		return selector->number == connection->pid;
	case SELECT_USER:
		return selector->number == connection->uid;
	case SELECT_DISPLAY:
		return selector->number == connection->display;
	case SELECT_PROGRAM:
		break;
	}
	return connection->program && g_ascii_strcasecmp(connection->program, selector->text) == 0;
}

static void
take_record(void *data, const TraceRecord *record)
{
	const Selection *selection = data;

	for (Selector *selector = selection->selectors;
	     record->kind == TRACE_CLOSE && selector->text; selector++) {
		if (selects(selector, record->connection)) {
			g_hash_table_add(selection->chosen,
			                 GUINT_TO_POINTER(record->connection->id));
			selector->found = true;
		}
	}
}

GHashTable *
selection_choose(Input *input, const TimeRange *read, const char *const *names, GError **error)
{
	g_autofree Selector *selectors = g_new0(Selector, g_strv_length((char **)names) + 1);
	g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
	g_autoptr(TraceNames) unused = NULL;

	for (unsigned i = 0; names[i]; i++)
		selectors[i] = parse_selector(names[i]);
	if (!input_read(input, read, &unused, take_record, &(Selection){ selectors, chosen }, NULL,
	                NULL, error))
		return NULL;
	for (unsigned i = 0; names[i]; i++) {
		if (!selectors[i].found) {
			fail(error,
			     "%s has no connection '%s'; its report lists their ids and programs",
			     input_label(input), names[i]);
			return NULL;
		}
	}
	return g_steal_pointer(&chosen);
}

bool
selection_is_exact(const char *const *names)
{
	for (const char *const *name = names; name && *name; name++)
		if (parse_selector(*name).kind > SELECT_PID)
			return false;
	return names;
}
