/* A message's arguments as text. */
#pragma once

#include "protocol/trace/record.h"

typedef struct {
	const char *before_name, *before_value; /* " " and "=" give " window=0x50d" */
	/* The name of an atom, or NULL to show its number. The function may be NULL too. */
	const char *(*atom_name)(const void *data, uint32_t atom);
	const void *data;
	/* The same for a resource; the name follows its id. */
	const char *(*resource_name)(const void *data, uint32_t id);
} TraceArgumentStyle;

/* Appends each argument's name and value: resources in hexadecimal, the rest in decimal. */
void trace_arguments_append(GString *out, const TraceMessage *message,
                            const TraceArgumentStyle *style);
