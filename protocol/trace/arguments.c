/* A message's arguments as text. */
#include "protocol/trace/arguments.h"

/* A dump holds millions of these, and printf would take most of its time. */
static inline void
append_digits(GString *out, const char *prefix, uint32_t value, unsigned base)
{
	char digits[10], *first = digits + sizeof(digits);

	do
		*--first = "0123456789abcdef"[value % base];
	while (value /= base);
	g_string_append_len(g_string_append(out, prefix), first, digits + sizeof(digits) - first);
}

void
trace_arguments_append(GString *out, const TraceMessage *message, const TraceArgumentStyle *style)
{
	const TraceArgs *args = trace_message_args(message);

	for (unsigned i = 0; i < message->n_args; i++) {
		uint32_t value = message->args[i];
		bool negative = args->types[i] == TRACE_ARG_SIGNED && (int32_t)value < 0;
		const char *atom = args->types[i] == TRACE_ARG_ATOM && style->atom_name
		                           ? style->atom_name(style->data, value)
		                           : NULL;
		const char *resource = args->types[i] == TRACE_ARG_RESOURCE && style->resource_name
		                               ? style->resource_name(style->data, value)
		                               : NULL;

		g_string_append(out, style->before_name);
		g_string_append(out, args->names[i]);
		g_string_append(out, style->before_value);
		if (atom)
			g_string_append(out, atom);
		else if (args->types[i] == TRACE_ARG_RESOURCE)
			append_digits(out, "0x", value, 16);
		else
			append_digits(out, negative ? "-" : "", negative ? -value : value, 10);
		if (resource)
			g_string_append_printf(out, " (%s)", resource);
	}
}
