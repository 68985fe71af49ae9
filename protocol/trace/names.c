/* The names of messages. A trace defines those that it uses, so a reader needs no X tables. */
#include "protocol/trace/names.h"

#include <string.h>

#include "common/text.h"
#include "protocol/trace/record.h"

const char *const trace_message_kind_names[] = { "request", "reply", "event", "error" };

struct TraceNames {
	GPtrArray *by_id;
	GHashTable *by_key;
	GStringChunk *strings;
};

TraceNames *
trace_names_new(void)
{
	TraceNames *names = g_atomic_rc_box_new0(TraceNames);

	names->by_id = g_ptr_array_new_with_free_func(g_free);
	names->by_key = g_hash_table_new(g_str_hash, g_str_equal);
	names->strings = g_string_chunk_new(4096);
	return names;
}

TraceNames *
trace_names_ref(TraceNames *names)
{
	return g_atomic_rc_box_acquire(names);
}

static void
clear(void *data)
{
	TraceNames *names = data;

	g_ptr_array_unref(names->by_id);
	g_hash_table_unref(names->by_key);
	g_string_chunk_free(names->strings);
}

void
trace_names_unref(TraceNames *names)
{
	if (names)
		g_atomic_rc_box_release_full(names, clear);
}

static TraceArgs
parse_args(TraceNames *names, const char *spec)
{
	TraceArgs args = { .spec = g_string_chunk_insert_const(names->strings, spec) };
	g_auto(GStrv) words = g_strsplit(spec, " ", -1);

	for (char **word = words; *word && args.count < TRACE_MAX_ARGS; word++) {
		if (!**word || (*word)[1] != ':')
			break;
		args.types[args.count] = strchr("rai", **word) ? **word : TRACE_ARG_UNSIGNED;
		args.names[args.count++] = g_string_chunk_insert_const(names->strings, *word + 2);
	}
	return args;
}

static const TraceName *
intern(TraceNames *names, TraceNameKind kind, const char *text, const char *args_spec,
       const char *reply_args_spec, bool may_add)
{
	g_autofree char *key =
		g_strdup_printf("%d\n%s\n%s\n%s", kind, text, args_spec, reply_args_spec);
	TraceName *name = g_hash_table_lookup(names->by_key, key);

	if (name || !may_add)
		return name;

	name = g_new(TraceName, 1);
	*name = (TraceName){
		.id = names->by_id->len,
		.kind = kind,
		.text = g_string_chunk_insert(names->strings, text),
		.args = parse_args(names, args_spec),
		.reply_args = parse_args(names, reply_args_spec),
	};
	g_ptr_array_add(names->by_id, name);
	g_hash_table_insert(names->by_key, g_string_chunk_insert(names->strings, key), name);
	return name;
}

const TraceName *
trace_names_intern(TraceNames *names, TraceNameKind kind, const char *text, const char *args_spec,
                   const char *reply_args_spec)
{
	g_autofree char *printable = text_printable(text, -1);
	bool room = names->by_id->len < TRACE_MAX_NAMES - (TRACE_NAME_ERROR + 1);
	const TraceName *name = intern(names, kind, printable, args_spec ? args_spec : "",
	                               reply_args_spec ? reply_args_spec : "", room);

	return name ? name : intern(names, kind, "Other", "", "", true);
}

uint32_t
trace_names_count(const TraceNames *names)
{
	return names->by_id->len;
}

const TraceName *
trace_names_get(const TraceNames *names, uint32_t id)
{
	return g_ptr_array_index(names->by_id, id);
}
