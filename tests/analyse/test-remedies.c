/* The table of switches, and the thresholds at which remedies are offered. */
#include "analyse/advice/remedies.h"
#include "common/switches.h"
#include "common/words.h"

static void
test_commands_survive_a_shell(void)
{
	static const char letters[] = "ab =-'\"\\$`*~#;|&(\n\t\xc3\xa9\xff";

	for (int round = 0; round < 200; round++) {
		g_auto(GStrv) words = g_new0(char *, 4);
		g_autofree char *printed = NULL;

		words[0] = g_strdup("printf");
		words[1] = g_strdup("<%s>");
		words[2] = g_malloc0(8);
		for (int i = g_test_rand_int_range(0, 7); i-- > 0;)
			words[2][i] = letters[g_test_rand_int_range(0, sizeof(letters) - 1)];

		g_autofree char *line =
			switches_apply(switches_named("java-xrender"), (const char *const *)words);
		g_autofree char *expected = g_strdup_printf("<%s>", words[2]);

		g_assert_true(g_spawn_sync(NULL, (char **)WORDS("/bin/sh", "-c", line), NULL, 0,
		                           NULL, NULL, &printed, NULL, NULL, NULL));
		g_assert_cmpstr(printed, ==, expected);
	}
}

static void
test_options_follow_their_program(void)
{
	SwitchSet set = switches_named("xterm-no-icon") | switches_named("c-locale");
	g_autofree char *line = switches_apply(set, WORDS("nice", "/bin/xterm", "-e", "xterm"));

	g_assert_cmpstr(line, ==, "LC_ALL=C nice /bin/xterm -xrm '*iconHint:none' -e xterm");
	g_assert_null(switches_apply(set, WORDS("sh", "-c", "xterm -e top")));
}

/* As the recorder would find it, if the user followed the advice. */
static void
test_each_switch_is_seen_in_use(void)
{
	for (const Switch *entry = switches; entry->name; entry++) {
		SwitchSet set = switches_named(entry->name);
		const char *const *plain = WORDS(entry->program ?: "program");
		g_autofree char *line = switches_apply(set, plain);
		char **environment = (char **)WORDS("LANG=en_GB.UTF-8", "XMODIFIERS=@im=none");
		g_auto(GStrv) words = NULL;

		g_assert_true(g_shell_parse_argv(line, NULL, &words, NULL));
		g_assert_cmpuint(switches_in_use(environment, words), ==, set);
		g_assert_cmpuint(switches_in_use(environment, (char **)plain), ==, 0);
	}
	g_assert_cmpuint(switches_in_use((char **)WORDS("LANG="), (char **)WORDS("gv")), ==,
	                 switches_named("c-locale"));
}

typedef struct {
	double latency_s, round_trips, of_input_contexts;
	const char *atom, *program;
	const char *expected; /* the commands */
} RemedyCase;

static void
check_remedies(const RemedyCase *row)
{
	static const TraceName request = { .text = "GetWindowAttributes" };
	g_autoptr(Report) report = report_new();
	g_autoptr(GString) commands = g_string_new(NULL);
	ReportTraffic traffic = { .name = &request, .round_trips.value = row->of_input_contexts };
	ToolkitEvidence evidence = { 0 };

	report->program = row->program;
	report->cost_link_is_own = true;
	report->duration_s = report->time_s[PART_LATENCY] = row->latency_s;
	report->round_trips.value = report->waits_in_series.value = row->round_trips;
	g_array_append_val(report->by_request, traffic);
	toolkit_evidence_name(&evidence, "TK_APPLICATION");
	toolkit_evidence_name(&evidence, row->atom);
	remedies_report(&evidence, report);
	for (unsigned i = 0; i < report->remedies->len; i++)
		g_string_append_printf(commands, "%.26s;",
		                       g_array_index(report->remedies, ReportRemedy, i).command);
	g_assert_cmpstr(commands->str, ==, row->expected);
}

static void
test_thresholds(void)
{
	static const RemedyCase cases[] = {
		{ 0.9, 100, 50, "", "tk", "" },
		{ 1.1, 100, 50, "", "tk", "XMODIFIERS=@im=nothing tk;" },
		{ 5, 100, 1, "", "tk", "" },
		{ 5, 100, 3, "", "tk", "XMODIFIERS=@im=nothing tk;" },
		{ 5, 110, 0, "", "tk", "" },
		{ 5, 130, 0, "", "tk", "xcap-nxagent tk;" },
		{ 7, 100, 0, "", "tk", "" },
		{ 9, 100, 0, "", "tk", "xpra start ssh://HOST/ --e;" },
		{ 5, 100, 50, "_QT_SELECTION", "tk", "" }, /* two toolkits */
		{ 5, 130, 0, "", "a;reboot", "xcap-nxagent PROGRAM;" },
		{ 5, 130, 0, "", "-rf", "xcap-nxagent PROGRAM;" },
		{ 5, 130, 50, "", "nxagent", "" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		check_remedies(&cases[i]);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/remedies/commands-survive-a-shell", test_commands_survive_a_shell);
	g_test_add_func("/remedies/options-follow-their-program",
	                test_options_follow_their_program);
	g_test_add_func("/remedies/each-switch-is-seen-in-use", test_each_switch_is_seen_in_use);
	g_test_add_func("/remedies/thresholds", test_thresholds);
	return g_test_run();
}
