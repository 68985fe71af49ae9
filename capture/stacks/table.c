/* The distinct call stacks of a recording, from the notes that define them to the trace. */
#include "capture/stacks/table.h"

#include "symbols/symbols.h"

/* A frame in one of these modules stands for functions of a language that the stack lacks. */
static const struct {
	const char *prefix, *language;
} interpreters[] = {
	{ "libawt", "Java" },      { "libjvm.", "Java" },   { "libtcl", "Tcl" },
	{ "libpython", "Python" }, { "python3", "Python" }, { "python2", "Python" },
	{ "libperl.", "Perl" },    { "perl", "Perl" },      { "libruby", "Ruby" },
};

struct StackTable {
	TraceWriter *writer;
	Symbols *symbols;
	GHashTable *modules;    /* a note's id -> its text */
	GHashTable *functions;  /* a note's id -> its module, file and name */
	GHashTable *missing;    /* the languages that the trace says are missing */
	GHashTable *by_note;    /* a note's id -> the stack's id */
	GHashTable *by_content; /* a stack -> its id */
	GPtrArray *stacks;      /* each a GBytes of Symbol pointers, at its id less one */
	unsigned n_written;
};

StackTable *
stack_table_new(TraceWriter *writer)
{
	StackTable *table = g_new0(StackTable, 1);

	table->writer = writer;
	table->symbols = symbols_new();
	table->modules = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	table->functions = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
	                                         (GDestroyNotify)g_strfreev);
	table->missing = g_hash_table_new(g_str_hash, g_str_equal);
	table->by_note = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	table->by_content = g_hash_table_new(g_bytes_hash, g_bytes_equal);
	table->stacks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	return table;
}

void
stack_table_free(StackTable *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->modules);
	g_hash_table_unref(table->functions);
	g_hash_table_unref(table->missing);
	g_hash_table_unref(table->by_note);
	g_hash_table_unref(table->by_content);
	g_ptr_array_unref(table->stacks);
	symbols_free(table->symbols);
	g_free(table);
}

static uint64_t *
copy_id(uint64_t id)
{
	return memcpy(g_new(uint64_t, 1), &id, sizeof(id));
}

void
stack_table_add_module(StackTable *table, uint64_t note_id, const char *text, size_t length)
{
	g_hash_table_insert(table->modules, copy_id(note_id), g_strndup(text, length));
}

/* "python:tkinter" for an installed package, and otherwise the file's name. No other folder is
 * kept, since it may name the user. */
static char *
python_module(const char *path)
{
	g_auto(GStrv) parts = g_regex_split_simple(
		"^(?:<frozen |.*/(?:(?:site|dist)-packages|lib(?:64)?/python[0-9.]+)/)(\\w+)", path,
		0, 0);

	return g_strv_length(parts) > 1 ? g_strconcat("python:", parts[1], NULL)
	                                : g_path_get_basename(path);
}

static char *
utf8_of(const uint32_t *characters)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < NOTE_MAX_NAME && characters[i]; i++)
		g_string_append_unichar(text,
		                        g_unichar_validate(characters[i]) ? characters[i] : '?');
	return g_string_free(text, FALSE);
}

void
stack_table_add_function(StackTable *table, uint64_t note_id, const NoteFunction *function)
{
	g_autofree char *path = utf8_of(function->path);
	char **names = g_new0(char *, 4);

	names[0] = python_module(path);
	names[1] = g_path_get_basename(path);
	names[2] = utf8_of(function->name);
	g_hash_table_insert(table->functions, copy_id(note_id), names);
}

static const Symbol *
find_symbol(StackTable *table, const NoteFrame *frame)
{
	char **names = g_hash_table_lookup(table->functions, &frame->module);

	if (names)
		return symbols_get_named(table->symbols, (TraceFrame){ .module = names[0],
		                                                       .file = names[1],
		                                                       .function = names[2],
		                                                       .line = frame->offset });
	return symbols_get(table->symbols, g_hash_table_lookup(table->modules, &frame->module),
	                   frame->offset);
}

/* A stack with Python's functions, which alone have no offset, still ends in Python's main(). */
static void
note_missing_frames(StackTable *table, const TraceFrame *frames, unsigned n_frames)
{
	bool has_python = false;

	for (const TraceFrame *frame = frames; frame < frames + n_frames; frame++) {
		has_python |= frame->function && !frame->offset;
		for (size_t i = 0; frame->module && frame->offset && i < G_N_ELEMENTS(interpreters);
		     i++) {
			const char *language = interpreters[i].language;

			if (g_str_has_prefix(frame->module, interpreters[i].prefix) &&
			    !(has_python && g_str_equal(language, "Python")) &&
			    g_hash_table_add(table->missing, (char *)language))
				trace_writer_info(table->writer, TRACE_INFO_MISSING_FRAMES,
				                  language);
		}
	}
}

void
stack_table_add_stack(StackTable *table, uint64_t note_id, const NoteFrame *frames, size_t n_frames)
{
	const Symbol *symbols[NOTE_MAX_FRAMES];

	n_frames = MIN(n_frames, NOTE_MAX_FRAMES);
	for (size_t i = 0; i < n_frames; i++)
		symbols[i] = find_symbol(table, &frames[i]);

	g_autoptr(GBytes) stack = g_bytes_new(symbols, n_frames * sizeof(*symbols));
	void *id = g_hash_table_lookup(table->by_content, stack);

	if (!id && table->stacks->len < TRACE_MAX_STACKS) {
		g_ptr_array_add(table->stacks, g_bytes_ref(stack));
		id = GUINT_TO_POINTER(table->stacks->len);
		g_hash_table_insert(table->by_content, stack, id);
	}
	g_hash_table_insert(table->by_note, copy_id(note_id), id);
}

uint32_t
stack_table_find(const StackTable *table, uint64_t note_id)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(table->by_note, &note_id));
}

static bool
write_if_named(StackTable *table, uint32_t id)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(TraceFrame));
	size_t size;
	const Symbol *const *symbols = g_bytes_get_data(table->stacks->pdata[id - 1], &size);

	for (size_t i = 0; i < size / sizeof(*symbols); i++) {
		if (!symbols[i]->settled)
			return false;
		g_array_append_vals(frames, symbols[i]->frames->data, symbols[i]->frames->len);
	}
	note_missing_frames(table, (const TraceFrame *)frames->data, frames->len);
	trace_writer_stack(table->writer, &(TraceStack){ id, MIN(frames->len, TRACE_MAX_FRAMES),
	                                                 (const TraceFrame *)frames->data });
	return true;
}

void
stack_table_write(StackTable *table, bool wait)
{
	if (wait)
		symbols_settle(table->symbols);
	else
		symbols_advance(table->symbols);
	while (table->n_written < table->stacks->len && write_if_named(table, table->n_written + 1))
		table->n_written++;
}
