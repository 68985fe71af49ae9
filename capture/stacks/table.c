/* The distinct call stacks of a recording, from the notes that define them to the trace. */
#include "capture/stacks/table.h"

#include "capture/stacks/symbols.h"

struct StackTable {
	TraceWriter *writer;
	Symbols *symbols;
	GHashTable *modules;    /* a note's id -> its text */
	GHashTable *by_note;    /* a note's id -> the stack's id */
	GHashTable *by_content; /* a stack -> its id */
	GPtrArray *stacks;      /* each a GBytes of Symbol pointers, at its id less one */
	unsigned n_written;
};

StackTable *
stack_table_new(TraceWriter *writer, const char *symbols_program)
{
	StackTable *table = g_new0(StackTable, 1);

	table->writer = writer;
	table->symbols = symbols_new(symbols_program);
	table->modules = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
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

void
stack_table_add_stack(StackTable *table, uint64_t note_id, const NoteFrame *frames, size_t n_frames)
{
	const Symbol *symbols[NOTE_MAX_FRAMES];

	n_frames = MIN(n_frames, NOTE_MAX_FRAMES);
	for (size_t i = 0; i < n_frames; i++)
		symbols[i] = symbols_get(table->symbols,
		                         g_hash_table_lookup(table->modules, &frames[i].module),
		                         frames[i].offset);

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
