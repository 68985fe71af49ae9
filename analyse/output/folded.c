/* Call stacks in the folded form that flame graph tools read, weighted by their cost on the link,
 * in microseconds. */
#include <math.h>

#include "analyse/output/formats.h"
#include "common/cli.h"

static void
add_frame(GString *out, const char *name)
{
	size_t start = out->len;

	out_text(out, name);
	g_strdelimit(out->str + start, ";", ':');
}

Report *
format_folded(Input *input, AnalysisOptions options, const Output *output, GError **error)
{
	g_autoptr(Report) report = analysis_run(input, &options, error);
	GString *out = output->out;

	if (report && !report->call_sites->len) {
		fail(error, "%s has no call stacks; record it with 'xcap --stacks'",
		     input_label(input));
		return NULL;
	}
	for (unsigned i = 0; report && i < report->call_sites->len; i++) {
		const ReportSite *site = &g_array_index(report->call_sites, ReportSite, i);
		const TraceStack *stack = report_stack(report, site->stack_id);

		for (unsigned depth = stack ? stack->n_frames : 0; depth-- > 0;) {
			const TraceFrame *frame = &stack->frames[depth];
			g_autofree char *place =
				g_strdup_printf("[%s]", frame->module ?: "unknown");

			add_frame(out, frame->function ?: place);
			out_text(out, ";");
		}
		add_frame(out, site->request ? site->request->text : "setup");
		g_string_append_printf(out, " %lld\n", llround(site->cost_s * 1e6));
		out_spill(out);
	}
	return g_steal_pointer(&report);
}
