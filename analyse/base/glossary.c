/* The names that a trace gives to numbers: atoms and call stacks. */
#include "analyse/base/glossary.h"

enum {
	MOST_TEXTS = 1 << 16,
};

static const char *const predefined_atoms[] = {
#include "analyse/atoms.inc"
};

struct Glossary {
	GHashTable *texts, *atoms, *stacks;
	GStringChunk *symbols;
};

static void
stack_free(void *stack)
{
	g_free((void *)((TraceStack *)stack)->frames);
	g_free(stack);
}

Glossary *
glossary_new(void)
{
	Glossary *glossary = g_new(Glossary, 1);

	glossary->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	glossary->atoms = g_hash_table_new(NULL, NULL);
	glossary->stacks = g_hash_table_new_full(NULL, NULL, NULL, stack_free);
	glossary->symbols = g_string_chunk_new(4096);
	return glossary;
}

void
glossary_free(Glossary *glossary)
{
	g_hash_table_unref(glossary->texts);
	g_hash_table_unref(glossary->atoms);
	g_hash_table_unref(glossary->stacks);
	g_string_chunk_free(glossary->symbols);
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

void
glossary_define_atom(Glossary *glossary, uint32_t atom, const char *name)
{
	if (atom && name && g_hash_table_size(glossary->atoms) < MOST_TEXTS)
		g_hash_table_insert(glossary->atoms, GUINT_TO_POINTER(atom), (char *)name);
}

const char *
glossary_atom(const Glossary *glossary, uint32_t atom)
{
	if (atom < G_N_ELEMENTS(predefined_atoms))
		return predefined_atoms[atom];
	return g_hash_table_lookup(glossary->atoms, GUINT_TO_POINTER(atom));
}

static const char *
keep_symbol(Glossary *glossary, const char *text)
{
	return text ? g_string_chunk_insert_const(glossary->symbols, text) : NULL;
}

void
glossary_define_stack(Glossary *glossary, const TraceStack *stack)
{
	TraceStack *kept = g_memdup2(stack, sizeof(*stack));
	TraceFrame *frames = g_memdup2(stack->frames, stack->n_frames * sizeof(TraceFrame));

	for (unsigned i = 0; i < stack->n_frames; i++) {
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
