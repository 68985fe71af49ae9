/* Chooses the remedies that fit a trace. */
#include "analyse/advice/remedies.h"

#include <math.h>

#include "analyse/thresholds.h"
#include "common/order.h"
#include "common/switches.h"

/* Each toolkit asks for atoms that no other does. */
enum {
	ATOM_EMACS = 1 << 0,
	ATOM_GDK = 1 << 1,
	ATOM_GTK_WINDOW = 1 << 2,
	ATOM_GTK3_WINDOW = 1 << 3,
	ATOM_JAVA = 1 << 4,
	ATOM_QT = 1 << 5,
	ATOM_TK = 1 << 6,
	ATOM_XT = 1 << 7,
};

static const char *const telling_atoms[] = {
	"_EMACS_TMP_",           "GDK_SELECTION",
	"_GTK_EDGE_CONSTRAINTS", "_GTK_HIDE_TITLEBAR_WHEN_MAXIMIZED",
	"_OL_DECOR_PIN",         "_QT_SELECTION",
	"TK_APPLICATION",        "Custom Init",
};

static const struct {
	unsigned has, lacks;
} toolkit_atoms[TOOLKITS] = {
	[TOOLKIT_EMACS] = { ATOM_EMACS },
	[TOOLKIT_GTK3] = { ATOM_GDK | ATOM_GTK3_WINDOW },
	[TOOLKIT_GTK4] = { ATOM_GDK | ATOM_GTK_WINDOW, ATOM_GTK3_WINDOW },
	[TOOLKIT_JAVA] = { ATOM_JAVA },
	[TOOLKIT_QT] = { ATOM_QT },
	[TOOLKIT_TK] = { ATOM_TK },
	[TOOLKIT_XT] = { ATOM_XT },
};

/* The whole trace on the link that findings are costed on. */
typedef struct {
	Report *report;
	const char *program;
	unsigned toolkits; /* a bit for each Toolkit */
	double duration_s, latency_s, transfer_s;
} CostedRun;

void
toolkit_evidence_name(ToolkitEvidence *evidence, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(telling_atoms); i++)
		if (g_str_equal(name, telling_atoms[i]))
			evidence->atoms |= 1U << i;
}

/* None if the trace mixes toolkits, since its requests cannot then be told apart. Emacs is built on
 * another. */
static unsigned
find_toolkits(const ToolkitEvidence *evidence)
{
	unsigned found = 0;

	for (Toolkit toolkit = 0; toolkit < TOOLKITS; toolkit++) {
		unsigned has = toolkit_atoms[toolkit].has;

		if ((evidence->atoms & (has | toolkit_atoms[toolkit].lacks)) == has)
			found |= 1U << toolkit;
	}
	return __builtin_popcount(found & ~(1U << TOOLKIT_EMACS)) > 1 ? 0 : found;
}

static double
finding_cost_s(const Report *report, const char *kind)
{
	double cost_s = 0;

	for (unsigned i = 0; i < report->findings->len; i++) {
		const ReportFinding *finding = &g_array_index(report->findings, ReportFinding, i);

		cost_s += g_strcmp0(finding->kind, kind) ? 0 : finding->cost_s;
	}
	return cost_s;
}

/* These requests' share of the latency and of the transfer. */
static double
requests_cost_s(const CostedRun *run, const char *prefix)
{
	const Report *report = run->report;
	const ReportDirection *all = report->all.directions;
	double round_trips = 0, bytes = 0;

	for (unsigned i = 0; i < report->by_request->len; i++) {
		const ReportTraffic *row = &g_array_index(report->by_request, ReportTraffic, i);

		if (g_str_has_prefix(row->name->text, prefix)) {
			round_trips += row->round_trips.value;
			bytes += row->bytes + row->reply_bytes;
		}
	}
	return run->latency_s * round_trips / fmax(report->round_trips.value, 1) +
	       run->transfer_s * bytes / fmax(all[0].bytes + all[1].bytes, 1);
}

static bool
is_in_use(const Report *report, const Switch *entry)
{
	g_auto(GStrv) names = g_strsplit(report_note(report, SWITCHES_NOTE) ?: "", ",", -1);

	return g_strv_contains((const char *const *)names, entry->name);
}

static void
offer_switch(const CostedRun *run, const Switch *entry)
{
	Report *report = run->report;
	double requests_s = 0,
	       finding_s = entry->finding ? finding_cost_s(report, entry->finding) : 0;

	for (const char *const *prefix = entry->requests; *prefix; prefix++)
		if (run->toolkits & 1U << entry->toolkit)
			requests_s += requests_cost_s(run, *prefix);

	ReportRemedy remedy = {
		.name = entry->name,
		.cause = entry->cause,
		.loses = entry->loses,
		.cost_s = requests_s + finding_s,
		.predicted_s =
			entry->removes_all && !finding_s ? run->duration_s - requests_s : NAN,
	};

	if (!(remedy.cost_s >= SWITCH_SHARE * (run->latency_s + run->transfer_s)) ||
	    is_in_use(report, entry))
		return;
	remedy.command =
		switches_apply(switches_named(entry->name), (const char *[]){ run->program, NULL });
	if (remedy.command)
		g_array_append_val(report->remedies, remedy);
}

static void
offer(const CostedRun *run, ReportRemedy remedy, const char *before_program)
{
	remedy.command = g_strconcat(before_program, run->program, NULL);
	g_array_append_val(run->report->remedies, remedy);
}

static void
offer_compression(const CostedRun *run)
{
	const Report *report = run->report;
	const ReportPrediction *plain = &report->transports[LINK_VIA_SSH];
	const ReportPrediction *compressed = &report->transports[LINK_VIA_SSH_COMPRESSED];
	bool simulated = !report->cost_link_is_own &&
	                 plain->link.rtt_ns == report->cost_link.rtt_ns &&
	                 plain->link.rate_bps == report->cost_link.rate_bps &&
	                 compressed->duration_s.certainty;
	ReportRemedy remedy = {
		.name = "ssh-compressed",
		.cause = "sending uncompressed data",
		.cost_s = simulated ? plain->duration_s.value - compressed->duration_s.value
		                    : run->transfer_s,
		.predicted_s = simulated ? compressed->duration_s.value : NAN,
	};

	if (remedy.cost_s >= NOTABLE_SHARE / 2 * run->duration_s &&
	    report->cost_link.via != LINK_VIA_SSH_COMPRESSED &&
	    !strstr(report_note(report, TRACE_INFO_VIA) ?: "", "compressed"))
		offer(run, remedy, "ssh -XC HOST ");
}

/* nxagent has no XInput 2, which GTK 4 needs, and no GLX that Mesa can use. */
static bool
suits_nxagent(const CostedRun *run)
{
	bool uses_opengl =
		requests_cost_s(run, "GLX:IsDirect") > 0 || requests_cost_s(run, "GLX:Create") > 0;

	return !(run->toolkits & 1U << TOOLKIT_GTK4) && !uses_opengl &&
	       run->report->waits_in_series.value >= NXAGENT_ROUND_TRIPS &&
	       run->latency_s > run->transfer_s;
}

static void
offer_transports(const CostedRun *run)
{
	const Report *report = run->report;
	const char *via = report_note(report, TRACE_INFO_VIA) ?: "";
	double link_s = run->latency_s + run->transfer_s;
	double untrusted_s = finding_cost_s(report, "untrusted");

	offer_compression(run);
	if (untrusted_s > 0)
		offer(run,
		      (ReportRemedy){ "ssh-trusted", NULL, "the limits of ssh -X",
		                      "your screen's privacy from the host", untrusted_s, NAN },
		      "ssh -Y HOST ");
	if (suits_nxagent(run))
		offer(run,
		      (ReportRemedy){ "nxagent", NULL, "most round trips",
		                      "3D views; needs nxagent on the host", run->latency_s, NAN },
		      "xcap-nxagent ");
	if (link_s >= seconds(XPRA_START_NS) && !isnan(report->milestones_s[MILESTONE_MAPPED]) &&
	    !strstr(via, "vnc") && !strstr(via, "xpra"))
		offer(run,
		      (ReportRemedy){ "xpra", NULL, "all round trips",
		                      "some sharpness; needs xpra at both ends", 0, NAN },
		      "xpra start ssh://HOST/ --exit-with-children --start-child=");
}

static int
compare_remedies(const void *a, const void *b)
{
	return DESCENDING(((const ReportRemedy *)a)->cost_s, ((const ReportRemedy *)b)->cost_s);
}

void
remedies_report(const ToolkitEvidence *evidence, Report *report)
{
	const ReportPrediction *there = report_costed(report);
	/* The name comes from the trace, and goes into commands. */
	bool plain = report->program &&
	             g_regex_match_simple("^\\w[\\w+.-]*\\z", report->program, G_REGEX_RAW, 0);
	CostedRun run = {
		.report = report,
		.program = plain ? report->program : "PROGRAM",
		.toolkits = find_toolkits(evidence),
		.duration_s = there ? there->duration_s.value : report->duration_s,
		.latency_s = there ? there->latency_s : report->time_s[PART_LATENCY],
		.transfer_s = there ? there->transfer_s : report->time_s[PART_TRANSFER],
	};

	/* A trace made through nxagent shows the agent's traffic, and not the program's. */
	if (!(run.latency_s + run.transfer_s >= seconds(REMEDY_WORTH_NS)) ||
	    strstr(report_note(report, TRACE_INFO_VIA) ?: "", "nxagent") ||
	    g_regex_match_simple("nxagent", run.program, G_REGEX_CASELESS, 0))
		return;
	report->bottleneck = run.latency_s > run.transfer_s ? PART_LATENCY : PART_TRANSFER;
	for (const Switch *entry = switches; entry->name; entry++)
		offer_switch(&run, entry);
	offer_transports(&run);
	g_array_sort(report->remedies, compare_remedies);
}
