/* The distinct call stacks of a recording, from the notes that define them to the trace. */
#pragma once

#include "capture/stacks/notes.h"
#include "protocol/trace/writer.h"

typedef struct StackTable StackTable;

StackTable *stack_table_new(TraceWriter *writer);
void stack_table_free(StackTable *table);

void stack_table_add_module(StackTable *table, uint64_t note_id, const char *text, size_t length);
void stack_table_add_function(StackTable *table, uint64_t note_id, const NoteFunction *function);
void stack_table_add_stack(StackTable *table, uint64_t note_id, const NoteFrame *frames,
                           size_t n_frames);

/* The id in the trace, or 0 if unknown or beyond TRACE_MAX_STACKS. Equal stacks have one id,
 * whichever processes they came from. */
uint32_t stack_table_find(const StackTable *table, uint64_t note_id);

/* Has the new stacks named, and writes those that are ready or, with `wait`, all. */
void stack_table_write(StackTable *table, bool wait);
