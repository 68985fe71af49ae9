/* Says whose a connection is, and writes the ranking of users, programs or displays. */
#include "analyse/output/clients.h"

#include <pwd.h>

#include "common/text.h"

enum {
	PROGRAMS_SHOWN = 5,
	GROUPS_SHOWN = 20,
};

static ClientText
number_text(const char *prefix, uint32_t number, bool known)
{
	ClientText text = { "n/a" };

	if (known)
		g_snprintf(text.text, sizeof(text.text), "%s%u", prefix, number);
	return text;
}

ClientText
client_user(const ReportClient *client)
{
	/* The names may come from a server, and a live view asks for them each second. */
	static GHashTable *names;
	ClientText text = number_text("", client->uid, client->uid != TRACE_UNKNOWN);
	void *uid = GUINT_TO_POINTER(client->uid);

	if (client->uid == TRACE_UNKNOWN)
		return text;
	names = names ?: g_hash_table_new(NULL, NULL);
	if (!g_hash_table_contains(names, uid)) {
		const struct passwd *user = getpwuid(client->uid);
		g_autofree char *name = text_printable(user ? user->pw_name : text.text, -1);

		g_hash_table_insert(names, uid,
		                    g_strdup(strlen(name) < sizeof(text.text) ? name : text.text));
	}
	g_strlcpy(text.text, g_hash_table_lookup(names, uid), sizeof(text.text));
	return text;
}

ClientText
client_display(const ReportClient *client)
{
	return number_text(":", client->display, client->display != TRACE_UNKNOWN);
}

ClientText
client_pid(const ReportClient *client)
{
	return number_text("", client->pid, client->pid);
}

void
emit_client(Emitter *json, const ReportClient *client)
{
	emit_text(json, "program", client->program);
	emit_number(json, "pid", client->pid ? (double)client->pid : NAN);
	emit_number(json, "uid", client->uid != TRACE_UNKNOWN ? (double)client->uid : NAN);
	emit_number(json, "display",
	            client->display != TRACE_UNKNOWN ? (double)client->display : NAN);
}

static void
emit_group(Emitter *json, const char *key, const ReportGroup *group, ClientGrouping by)
{
	const ReportClient *client = &group->client;
	ClientText user = client_user(client), display = client_display(client);
	const char *names[] = {
		[BY_NOTHING] = client->program,
		[BY_USER] = client->uid != TRACE_UNKNOWN ? user.text : NULL,
		[BY_PROGRAM] = client->program,
		[BY_DISPLAY] = client->display != TRACE_UNKNOWN ? display.text : NULL,
	};

	emit_open(json, key, '{');
	emit_text(json, "name", names[by]);
	emit_number(json, "round_trips", group->round_trips.value);
	emit_number(json, "total_network_delay_s", group->total_network_delay_s.value);
	emit_flag(json, "at_least", group->round_trips.certainty == CERTAINTY_AT_LEAST);
	emit_number(json, "bytes", group->bytes);
	emit_number(json, "processes", group->processes);
	emit_text(json, "user", names[BY_USER]);
	emit_client(json, client);
	emit_close(json, '}');
}

void
emit_groups(Emitter *json, const Report *report)
{
	emit_number(json, "programs", MAX(report->programs, report->connections->len > 0));
	if (report->programs) {
		emit_open(json, "subject", '{');
		emit_client(json, &report->subject);
		emit_number(json, "begin_s", report->begin_s);
		emit_number(json, "duration_s", report->duration_s);
		emit_number(json, "round_trips", report->round_trips.value);
		emit_close(json, '}');
	}
	emit_open(json, "groups", '[');
	for (unsigned i = 0; i < report->groups->len; i++)
		emit_group(json, NULL, &g_array_index(report->groups, ReportGroup, i),
		           report->grouping);
	emit_close(json, ']');
}

char *
report_span(const Report *report)
{
	int64_t begin_ns = report->origin_ns + llround(report->begin_s * 1e9);

	return wall_time_span(begin_ns, begin_ns + llround(report->duration_s * 1e9));
}

static char *
describe_client(const ReportClient *client, ClientGrouping by)
{
	const char *program = client->program ?: "n/a";

	switch (by) {
	case BY_USER:
		return g_strdup_printf("%s\t%s", client_user(client).text, program);
	case BY_PROGRAM:
		return g_strdup_printf("%s\t%s", program, client_user(client).text);
	case BY_DISPLAY:
		return g_strdup_printf("%s\t%s\t%s", client_display(client).text,
		                       client_user(client).text, program);
	case BY_NOTHING:
		break;
	}
	return g_strdup_printf("%s\t%s\t%s\t%s", client_pid(client).text, client_user(client).text,
	                       client_display(client).text, program);
}

static void
print_groups(Page *page, const Report *report, unsigned most_rows)
{
	static const char *const titles[] = {
		[BY_NOTHING] = "PID\t<USER\t<DISPLAY\t<PROGRAM",
		[BY_USER] = "<USER\t<WORST PROGRAM",
		[BY_PROGRAM] = "<PROGRAM\t<WORST FOR",
		[BY_DISPLAY] = "<DISPLAY\t<WORST FOR\t<IN",
	};
	g_autofree char *header =
		g_strconcat("NET DELAY\tROUND TRIPS\tBYTES\t", titles[report->grouping], NULL);
	Table *table = table_new(page, header, most_rows);

	for (unsigned i = 0; i < report->groups->len; i++) {
		const ReportGroup *group = &g_array_index(report->groups, ReportGroup, i);
		g_autofree char *client = describe_client(&group->client, report->grouping);

		table_row(table, "%s\t%s\t%s\t%s", measure_time(group->total_network_delay_s).text,
		          measure_count(group->round_trips).text, BYTES(group->bytes), client);
	}
	table_end(table);
}

/* What --connection takes for it; NULL if nothing tells it apart. */
static char *
selector_for(const ReportClient *client, ClientGrouping by)
{
	if (client->pid)
		return g_strdup_printf("pid=%u", client->pid);
	if (by == BY_USER && client->uid != TRACE_UNKNOWN)
		return g_strconcat("user=", client_user(client).text, NULL);
	if (by != BY_DISPLAY && client->program)
		return g_shell_quote(client->program);
	if (client->display != TRACE_UNKNOWN)
		return g_strconcat("display=", client_display(client).text, NULL);
	return NULL;
}

void
text_programs(Page *page, const Report *report)
{
	if (!report->programs)
		return;

	g_autofree char *second =
		selector_for(&g_array_index(report->groups, ReportGroup, 1).client, BY_NOTHING);

	page_paragraph(page, INK_STRONG,
	               "%s programs, by the time that they waited for the network",
	               COUNT(report->programs));
	print_groups(page, report, PROGRAMS_SHOWN);
	page_paragraph(page, INK_PLAIN,
	               "What follows is about the first. For another, add -c %s; for totals, --by "
	               "user, program or display.",
	               second ?: "and the ids of its connections");
	out_text(page->out, "\n");
	/* The report that follows has the room that it would have alone. */
	page->lines = 0;
}

Report *
format_groups(Input *input, AnalysisOptions options, const Output *output, GError **error)
{
	static const char *const titles[] = {
		[BY_USER] = "Users", [BY_PROGRAM] = "Programs", [BY_DISPLAY] = "Displays"
	};
	Report *report = analysis_run(input, &options, error);
	Page page = page_new(output->out, output->all_rows);

	if (!report)
		return NULL;
	if (!report->groups->len) {
		page_paragraph(&page, INK_STRONG, "No X traffic.");
		text_caveats(&page, report, "");
		return report;
	}

	const ReportClient *worst = &g_array_index(report->groups, ReportGroup, 0).client;
	g_autofree char *span = report_span(report_totals(report));
	g_autofree char *selector = selector_for(worst, options.by);

	page_paragraph(&page, INK_STRONG, "%s, by the time that they waited for the network",
	               titles[options.by]);
	page_paragraph(&page, INK_FAINT, "%s", span);
	text_caveats(&page, report_totals(report), "");
	print_groups(&page, report, GROUPS_SHOWN);
	if (options.by == BY_USER && worst->uid == TRACE_UNKNOWN && report->groups->len == 1)
		page_paragraph(
			&page, INK_PLAIN,
			"Users are noted only by a sniffer, on the clients' machine, that sees "
			"someone else's programs.");
	else if (selector)
		page_paragraph(&page, INK_FAINT, "For the causes, put -c %s in place of --by.",
		               selector);
	return report;
}
