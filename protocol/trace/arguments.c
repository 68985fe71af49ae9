/* A message's arguments as text. */
#include "protocol/trace/arguments.h"

#include "common/out.h"

void
trace_arguments_append(GString *out, const TraceMessage *message, const TraceArgumentStyle *style)
{
	const TraceArgs *args = trace_message_args(message);

	for (unsigned i = 0; i < message->n_args; i++) {
		uint32_t value = message->args[i];
		const char *atom = args->types[i] == TRACE_ARG_ATOM && style->atom_name
		                           ? style->atom_name(style->data, value)
		                           : NULL;
		const char *resource = args->types[i] == TRACE_ARG_RESOURCE && style->resource_name
		                               ? style->resource_name(style->data, value)
		                               : NULL;

		out_text(out, style->before_name);
		out_text(out, args->names[i]);
		out_text(out, style->before_value);
		if (atom)
			out_text(out, atom);
		else if (args->types[i] == TRACE_ARG_RESOURCE)
			out_hex(out, value);
		else
			out_signed(out, args->types[i] == TRACE_ARG_SIGNED ? (int32_t)value
			                                                   : (int64_t)value);
		if (resource)
			g_string_append_printf(out, " (%s)", resource);
	}
}
