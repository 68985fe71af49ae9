/* The names that a trace gives to numbers: atoms and call stacks. */
#pragma once

#include "analyse/report.h"

Glossary *glossary_new(void);
void glossary_free(Glossary *glossary);

/* A lasting copy, the same for equal texts. NULL for NULL, and when there are too many. */
const char *glossary_keep(Glossary *glossary, const char *text);

/* `name` comes from glossary_keep(). */
void glossary_define_atom(Glossary *glossary, uint32_t atom, const char *name);
const char *glossary_atom(const Glossary *glossary, uint32_t atom);

void glossary_define_stack(Glossary *glossary, const TraceStack *stack);
const TraceStack *glossary_stack(const Glossary *glossary, uint32_t id);
