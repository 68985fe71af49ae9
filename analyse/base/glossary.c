/* What a trace's numbers stand for: its servers with their atoms, and its call stacks. */
#include "analyse/base/glossary.h"

#include "symbols/symbols.h"

enum {
	MOST_TEXTS = 1 << 16,
	MOST_IDLE_SERVERS = 256,
};

struct Glossary {
	int references;
	GHashTable *texts, *servers, *stacks;
	GStringChunk *symbols;
	Symbols *lookup; /* NULL until a frame needs it */
	unsigned servers_since_sweep;
};

static void
stack_free(void *stack)
{
	g_free((void *)((TraceStack *)stack)->frames);
	g_free(stack);
}

static void
server_free(void *server)
{
	x11_server_free(((KnownServer *)server)->model);
	g_free(server);
}

Glossary *
glossary_new(void)
{
	Glossary *glossary = g_new0(Glossary, 1);

	glossary->references = 1;
	glossary->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	glossary->servers = g_hash_table_new_full(NULL, NULL, NULL, server_free);
	glossary->stacks = g_hash_table_new_full(NULL, NULL, NULL, stack_free);
	glossary->symbols = g_string_chunk_new(4096);
	return glossary;
}

Glossary *
glossary_ref(Glossary *glossary)
{
	g_atomic_int_inc(&glossary->references);
	return glossary;
}

void
glossary_unref(Glossary *glossary)
{
	if (!glossary || !g_atomic_int_dec_and_test(&glossary->references))
		return;
	g_hash_table_unref(glossary->texts);
	g_hash_table_unref(glossary->servers);
	g_hash_table_unref(glossary->stacks);
	g_string_chunk_free(glossary->symbols);
	symbols_free(glossary->lookup);
	g_free(glossary);
}

const char *
glossary_keep(Glossary *glossary, const char *text)
{
	char *kept = text ? g_hash_table_lookup(glossary->texts, text) : NULL;

	if (text && !kept && g_hash_table_size(glossary->texts) < MOST_TEXTS)
		g_hash_table_add(glossary->texts, kept = g_strdup(text));
	return kept;
}

static gboolean
is_idle(void *id, void *server, void *unused)
{
	return !((KnownServer *)server)->connections;
}

KnownServer *
glossary_enter_server(Glossary *glossary, uint32_t server_id)
{
	KnownServer *server = g_hash_table_lookup(glossary->servers, GUINT_TO_POINTER(server_id));

	if (!server) {
		if (++glossary->servers_since_sweep >
		    MOST_IDLE_SERVERS + g_hash_table_size(glossary->servers) / 2) {
			g_hash_table_foreach_remove(glossary->servers, is_idle, NULL);
			glossary->servers_since_sweep = 0;
		}
		server = g_new0(KnownServer, 1);
		server->model = x11_server_new();
		g_hash_table_insert(glossary->servers, GUINT_TO_POINTER(server_id), server);
	}
	server->connections++;
	return server;
}

void
glossary_leave_server(KnownServer *server)
{
	server->connections--;
}

const char *
glossary_atom(const Glossary *glossary, uint32_t server_id, uint32_t atom)
{
	KnownServer *server = g_hash_table_lookup(glossary->servers, GUINT_TO_POINTER(server_id));

	return server ? x11_server_atom(server->model, atom) : NULL;
}

static const char *
keep_symbol(Glossary *glossary, const char *text)
{
	return text ? g_string_chunk_insert_const(glossary->symbols, text) : NULL;
}

void
glossary_define_stack(Glossary *glossary, const TraceStack *stack)
{
	TraceStack *kept = g_memdup(stack, sizeof(*stack));
	GArray *completed = g_array_sized_new(FALSE, FALSE, sizeof(TraceFrame), stack->n_frames);

	symbols_complete_stack(&glossary->lookup, stack, completed);
	kept->n_frames = completed->len;

	TraceFrame *frames = (TraceFrame *)g_array_free(completed, FALSE);

	for (unsigned i = 0; i < kept->n_frames; i++) {
		frames[i].build_id = NULL;
		frames[i].function = keep_symbol(glossary, frames[i].function);
		frames[i].file = keep_symbol(glossary, frames[i].file);
		frames[i].module = keep_symbol(glossary, frames[i].module);
	}
	kept->frames = frames;
	g_hash_table_insert(glossary->stacks, GUINT_TO_POINTER(stack->id), kept);
}

const TraceStack *
glossary_stack(const Glossary *glossary, uint32_t id)
{
	return g_hash_table_lookup(glossary->stacks, GUINT_TO_POINTER(id));
}
