/* Everything that an analysis found. */
#include "analyse/report.h"

#include <math.h>

#include "analyse/base/glossary.h"

const char *const milestone_names[MILESTONES] = { "connected", "mapped", "painted", "settled" };
const char *const part_names[PARTS] = { "transfer", "latency", "server", "event_wait", "client" };

const char *const action_input_names[ACTION_INPUTS] = { "key", "button", "scroll", "drag",
	                                                "resize" };

static void
action_clear(void *action)
{
	g_free(((ReportAction *)action)->predictions);
}

static void
finding_clear(void *finding)
{
	g_free((char *)((ReportFinding *)finding)->advice);
	g_array_unref(((ReportFinding *)finding)->sites);
}

static void
cause_clear(void *data)
{
	ReportCause *cause = data;

	g_free(cause->name);
	g_free(cause->detail);
	g_free(cause->advice);
}

static void
remedy_clear(void *remedy)
{
	g_free(((ReportRemedy *)remedy)->command);
}

static void
note_clear(void *note)
{
	g_free(((ReportNote *)note)->key);
	g_free(((ReportNote *)note)->value);
}

static void
mark_clear(void *mark)
{
	g_free(((ReportMark *)mark)->name);
}

static GArray *
array_new(size_t size, GDestroyNotify clear)
{
	GArray *array = g_array_new(FALSE, FALSE, size);

	g_array_set_clear_func(array, clear);
	return array;
}

GArray *
report_actions_new(void)
{
	return array_new(sizeof(ReportAction), action_clear);
}

Report *
report_new(void)
{
	Report *report = g_new0(Report, 1);

	report->connections = array_new(sizeof(ReportConnection), NULL);
	report->by_request = array_new(sizeof(ReportTraffic), NULL);
	report->by_event = array_new(sizeof(ReportTraffic), NULL);
	report->by_error = array_new(sizeof(ReportTraffic), NULL);
	report->findings = array_new(sizeof(ReportFinding), finding_clear);
	report->causes = array_new(sizeof(ReportCause), cause_clear);
	report->callers = array_new(sizeof(ReportCaller), NULL);
	report->verdict = g_ptr_array_new_with_free_func(g_free);
	report->remedies = array_new(sizeof(ReportRemedy), remedy_clear);
	report->predictions = array_new(sizeof(ReportPrediction), NULL);
	report->call_sites = array_new(sizeof(ReportSite), NULL);
	report->marks = array_new(sizeof(ReportMark), mark_clear);
	report->actions = report_actions_new();
	report->rtt_changes = array_new(sizeof(ReportRttChange), NULL);
	report->groups = array_new(sizeof(ReportGroup), NULL);
	report->notes = array_new(sizeof(ReportNote), note_clear);
	report->caveats = g_ptr_array_new_with_free_func(g_free);
	return report;
}

void
report_free(Report *report)
{
	if (!report)
		return;

	GArray *arrays[] = { report->groups,      report->causes,     report->callers,
		             report->connections, report->by_request, report->by_event,
		             report->by_error,    report->findings,   report->predictions,
		             report->call_sites,  report->marks,      report->notes,
		             report->rtt_changes, report->actions,    report->remedies };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
	g_ptr_array_unref(report->caveats);
	g_ptr_array_unref(report->verdict);
	g_free(report->trust);
	report_free(report->everyone);
	glossary_unref(report->glossary);
	trace_names_unref(report->names);
	g_free(report);
}

void
report_add_caveat(Report *report, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(report->caveats, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

const ReportPrediction *
report_costed(const Report *report)
{
	for (unsigned i = 0; i < report->predictions->len && !report->cost_link_is_own; i++) {
		const ReportPrediction *prediction =
			&g_array_index(report->predictions, ReportPrediction, i);

		if (link_equal(&prediction->link, &report->cost_link))
			return prediction;
	}
	return NULL;
}

const char *
report_notes_find(const GArray *notes, const char *key)
{
	for (unsigned i = notes->len; i-- > 0;)
		if (g_str_equal(g_array_index(notes, ReportNote, i).key, key))
			return g_array_index(notes, ReportNote, i).value;
	return NULL;
}

const char *
report_note(const Report *report, const char *key)
{
	return report_notes_find(report->notes, key);
}

const char *
report_atom(const Report *report, uint32_t server_id, uint32_t atom)
{
	return glossary_atom(report->glossary, server_id, atom);
}

const char *
report_peer_of(const TraceName *request)
{
	X11Role role = x11_request_meaning(request->text)->role;

	return role == X11_ROLE_CONVERT_SELECTION ? "the selection's owner"
	       : role == X11_ROLE_SEND_EVENT      ? "another client"
	                                          : "the window manager";
}

const TraceStack *
report_stack(const Report *report, uint32_t stack_id)
{
	return glossary_stack(report->glossary, stack_id);
}
