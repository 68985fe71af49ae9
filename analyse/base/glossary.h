/* What a trace's numbers stand for: its servers with their atoms, and its call stacks. Reports
 * share it with the analysis that made them. */
#pragma once

#include "protocol/trace/record.h"
#include "protocol/x11/model/server.h"

typedef struct Glossary Glossary;

Glossary *glossary_new(void);
Glossary *glossary_ref(Glossary *glossary);
void glossary_unref(Glossary *glossary);

/* A lasting copy, the same for equal texts. NULL for NULL, and when there are too many. */
const char *glossary_keep(Glossary *glossary, const char *text);

/* The latest grab of a server. */
typedef struct {
	uint32_t connection_id;
	int64_t begin_ns, end_ns; /* the end is INT64_MAX while it lasts */
} Grab;

typedef struct {
	X11Server *model;
	Grab grab;
	unsigned connections;
} KnownServer;

/* Each call to enter is paired with one to leave. A server that nobody is in may be forgotten. */
KnownServer *glossary_enter_server(Glossary *glossary, uint32_t server_id);
void glossary_leave_server(KnownServer *server);
/* NULL if unknown. */
const char *glossary_atom(const Glossary *glossary, uint32_t server_id, uint32_t atom);

void glossary_define_stack(Glossary *glossary, const TraceStack *stack);
const TraceStack *glossary_stack(const Glossary *glossary, uint32_t id);
