/* The names of messages. A trace defines those that it uses, so a reader needs no X tables. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	TRACE_MAX_ARGS = 6,
	TRACE_MAX_TEXT = 255,
	TRACE_MAX_NAMES = 1 << 17,
};

typedef enum {
	TRACE_NAME_REQUEST, /* has no reply */
	TRACE_NAME_QUERY,   /* a request that has a reply */
	TRACE_NAME_OPAQUE,  /* a request of which that is not known */
	TRACE_NAME_EVENT,
	TRACE_NAME_ERROR,
} TraceNameKind;

typedef enum {
	TRACE_ARG_RESOURCE = 'r',
	TRACE_ARG_ATOM = 'a',
	TRACE_ARG_UNSIGNED = 'u',
	TRACE_ARG_SIGNED = 'i', /* an int32_t in the argument's 32 bits */
} TraceArgType;

typedef struct {
	const char *spec; /* "r:window a:property u:width" */
	unsigned count;
	TraceArgType types[TRACE_MAX_ARGS];
	const char *names[TRACE_MAX_ARGS];
} TraceArgs;

typedef struct {
	uint32_t id; /* dense, from 0, so that it can index an array */
	TraceNameKind kind;
	const char *text;     /* "RENDER:Composite"; printable UTF-8 */
	TraceArgs args;       /* what its messages keep */
	TraceArgs reply_args; /* what replies to it keep */
} TraceName;

typedef struct TraceNames TraceNames;

/* Reference-counted. Names live as long as their table. */
TraceNames *trace_names_new(void);
TraceNames *trace_names_ref(TraceNames *names);
void trace_names_unref(TraceNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceNames, trace_names_unref)

/* The one name with these properties; the specs may be NULL. A hash look-up: keep the result.
 * Once the table holds TRACE_MAX_NAMES, new names of a kind all become "Other". */
const TraceName *trace_names_intern(TraceNames *names, TraceNameKind kind, const char *text,
                                    const char *args_spec, const char *reply_args_spec);

uint32_t trace_names_count(const TraceNames *names);
const TraceName *trace_names_get(const TraceNames *names, uint32_t id);
