/* Names addresses in the background, by way of the program xcap-symbols. */
#pragma once

#include "protocol/trace/record.h"

typedef struct Symbols Symbols;

/* An address in a module. */
typedef struct {
	bool settled;   /* `frames` will not change again */
	GArray *frames; /* of TraceFrame, innermost first: one, or more where calls were inlined */
} Symbol;

/* `program` is the path of xcap-symbols, which starts at once, to be ready when asked. */
Symbols *symbols_new(const char *program);
void symbols_free(Symbols *symbols);

/* `module` is "IDENTITY PATH", or NULL for none. The same address gives the same symbol, which
 * lasts as long as `symbols`. */
const Symbol *symbols_get(Symbols *symbols, const char *module, uint64_t offset);

/* Asks about the symbols got so far, and takes in the answers that are ready, without waiting. */
void symbols_advance(Symbols *symbols);

/* Waits until every symbol is settled, named or not. */
void symbols_settle(Symbols *symbols);
