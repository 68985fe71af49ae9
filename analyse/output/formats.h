/* The ways in which xcapanalyse gives its results. */
#pragma once

#include "analyse/analysis.h"
#include "analyse/output/page.h"

typedef struct {
	GString *out;
	bool all_rows;
	bool paper; /* the paper's grid is among the links, from the index `paper_at` */
	unsigned paper_at;
	const char *table; /* of CSV */
} Output;

/* Each runs the analysis, writes its results and returns the report, for budgets. */
typedef Report *(*Format)(Input *input, AnalysisOptions options, const Output *output,
                          GError **error);

Report *format_text(Input *input, AnalysisOptions options, const Output *output, GError **error);
Report *format_json(Input *input, AnalysisOptions options, const Output *output, GError **error);
Report *format_dump(Input *input, AnalysisOptions options, const Output *output, GError **error);
Report *format_csv(Input *input, AnalysisOptions options, const Output *output, GError **error);
Report *format_perfetto(Input *input, AnalysisOptions options, const Output *output,
                        GError **error);
Report *format_folded(Input *input, AnalysisOptions options, const Output *output, GError **error);

typedef struct {
	const char *option, *help;
	Format write;
} OutputFormat;

extern const OutputFormat output_formats[];
extern const size_t n_output_formats;

bool csv_has_table(const char *name);

void compare_page(Page *page, const Report *before, const Report *after);
void compare_text(const Report *before, const Report *after, const Output *output);
void compare_json(const Report *before, const Report *after, const Output *output);

/* Parts of the text report that others use. */
void text_report(Page *page, const Report *report, const Output *output);
/* Returns how many causes it showed. */
unsigned text_first_screen(Page *page, const Report *report, unsigned last_line);
void text_caveats(Page *page, const Report *report, const char *prefix);
void text_findings(Page *page, const Report *report, unsigned causes_shown);
void text_states(Page *page, const Report *report);
void text_round_trips(Page *page, const Report *report);
void text_traffic(Page *page, const Report *report);
void text_details(Page *page, const Report *report, const Output *output);
void text_remedies(Page *page, const Report *report);
void text_actions(Page *page, const Report *report, unsigned most_rows);

static inline const ReportPrediction *
prediction_at(const Report *report, unsigned index)
{
	return &g_array_index(report->predictions, ReportPrediction, index);
}

extern const char *const direction_names[TRACE_DIRECTIONS];
