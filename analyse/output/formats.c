/* The outputs that an option of their own chooses. To add one, add a row. */
#include "analyse/output/formats.h"

const OutputFormat output_formats[] = {
	{ "json", "Write the report as JSON", format_json },
	{ "dump", "List all that the trace holds", format_dump },
	{ "csv", "Write a table as CSV", format_csv },
	{ "perfetto", "Write a timeline for Perfetto", format_perfetto },
	{ "folded", "Write call stacks for a flame graph", format_folded },
};

const size_t n_output_formats = G_N_ELEMENTS(output_formats);
