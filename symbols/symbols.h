/* Names addresses in the background, by way of the program xcap-symbols. */
#pragma once

#include "protocol/trace/record.h"

typedef struct Symbols Symbols;

/* An address in a module. */
typedef struct {
	bool settled;   /* `frames` will not change again */
	GArray *frames; /* of TraceFrame, innermost first: one, or more where calls were inlined */
} Symbol;

/* The program starts at once, to be ready when asked. */
Symbols *symbols_new(void);
void symbols_free(Symbols *symbols);

/* `module` is "IDENTITY PATH", with a bare name where the path is unknown, or NULL for none. The
 * same address gives the same symbol, which lasts as long as `symbols`. */
const Symbol *symbols_get(Symbols *symbols, const char *module, uint64_t offset);

/* The same for a frame of a script, which is named already. */
const Symbol *symbols_get_named(Symbols *symbols, TraceFrame frame);

/* Asks about the symbols got so far, and takes in the answers that are ready, without waiting. */
void symbols_advance(Symbols *symbols);

/* Waits until every symbol is settled, named or not. */
void symbols_settle(Symbols *symbols);

/* Appends the stack's frames to an array of TraceFrame, with what can be found now for those that
 * have only a build id. `*symbols` is made when it is first needed. */
void symbols_complete_stack(Symbols **symbols, const TraceStack *stack, GArray *frames);
