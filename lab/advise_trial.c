/* One run of a line of shell for `advise`, in a process and a home of its own. */
#include "lab/advise_trial.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyse/analysis.h"
#include "common/cli.h"
#include "lab/child.h"
#include "lab/process.h"
#include "lab/result.h"

/* When the command began and ended, since 1970. */
typedef struct {
	int64_t launch_ns, exit_ns;
} CommandSpan;

Trial *
trial_new(const Trial *model)
{
	Trial *trial = g_new(Trial, 1);

	*trial = *model;
	trial->log = g_strconcat(trial->stem, ".log", NULL);
	trial->result = mmap(NULL, sizeof(TrialResult), PROT_READ | PROT_WRITE,
	                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (trial->result == MAP_FAILED)
		g_error("out of memory");
	return trial;
}

void
trial_free(Trial *trial)
{
	munmap(trial->result, sizeof(TrialResult));
	g_free(trial->stem);
	g_free(trial->log);
	g_free(trial->home);
	g_free(trial);
}

static bool
has_session_bus(void)
{
	g_autofree char *socket = g_build_filename(g_getenv("XDG_RUNTIME_DIR") ?: "/", "bus", NULL);
	g_autofree char *launcher = g_find_program_in_path("dbus-run-session");

	return launcher &&
	       (g_getenv("DBUS_SESSION_BUS_ADDRESS") || g_file_test(socket, G_FILE_TEST_EXISTS));
}

/* Many programs hand their work to an instance that is running already, which they find through
 * these. Returns whether the user's session bus needs a substitute. */
static bool
move_home(const char *home)
{
	/* Java takes the home from the account, and not from HOME. */
	g_autofree char *java =
		g_strdup_printf("%s '-Duser.home=%s'", g_getenv("JAVA_TOOL_OPTIONS") ?: "", home);
	bool had_bus = has_session_bus();

	g_mkdir_with_parents(home, 0700);
	/* Without the last, Mesa would do as Java does. */
	for (const char *const *name = WORDS("HOME", "XDG_RUNTIME_DIR", "TMPDIR", "XDG_CACHE_HOME");
	     *name; name++)
		g_setenv(*name, home, TRUE);
	for (const char *const *name = WORDS("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
	                                     "DBUS_SESSION_BUS_ADDRESS", "SESSION_MANAGER");
	     *name; name++)
		g_unsetenv(*name);
	g_setenv("JAVA_TOOL_OPTIONS", java, TRUE);
	return had_bus;
}

static void
note_span(void *data, const TraceRecord *record)
{
	CommandSpan *span = data;

	if (record->kind == TRACE_MARK && record->mark.kind == TRACE_MARK_LAUNCH)
		span->launch_ns = record->time_ns;
	else if (record->kind == TRACE_MARK && record->mark.kind == TRACE_MARK_EXIT)
		span->exit_ns = record->time_ns;
}

/* `prediction` is an index into the report's, or -1 for the times as recorded. */
static double
mean_action_s(const Report *report, int prediction, unsigned *count)
{
	double sum_s = 0;

	*count = 0;
	for (unsigned i = 0; i < report->actions->len; i++) {
		const ReportAction *action = &g_array_index(report->actions, ReportAction, i);
		double done_s =
			(prediction < 0 ? action->recorded : action->predictions[prediction])
				.done_s;

		sum_s += isnan(done_s) ? 0 : done_s;
		*count += !isnan(done_s);
	}
	return *count ? sum_s / *count : NAN;
}

/* Where pictures cross the link the trace does not show it, and only the screen can tell. Presses
 * that follow each other too closely for that take at least a round trip more than in the trace. */
static double
mean_screen_action_s(const RunOutcome *outcome, double least_s)
{
	double sum_s = 0;
	unsigned count = 0;

	for (unsigned i = 0; i < MIN(outcome->n_actions, MOST_SCREEN_ACTIONS); i++) {
		const ScreenAction *action = &outcome->actions[i];
		double done_s = action->overlaps ? least_s : action->done_s;

		sum_s += isnan(done_s) ? 0 : done_s;
		count += !isnan(done_s);
	}
	return count ? sum_s / count : NAN;
}

static void
take_times(const Trial *trial, const RunOutcome *outcome, const Report *report, CommandSpan span)
{
	TrialResult *result = trial->result;
	bool exited = outcome->ending == ENDING_EXIT;
	int64_t end_ns = exited ? span.exit_ns : outcome->screen_changed_ns;
	double settled_s = report->milestones_s[MILESTONE_SETTLED];
	unsigned unused;

	result->measured.start_s = end_ns && span.launch_ns ? (end_ns - span.launch_ns) / 1e9 : NAN;
	result->measured.action_s = mean_action_s(report, -1, &result->presses);
	if (transport_sends_pictures(trial->experiment.transport))
		result->measured.action_s = mean_screen_action_s(
			outcome, result->measured.action_s + trial->link.rtt_ns / 1e9);
	for (LinkVia via = 0; via < LINK_VIAS; via++) {
		const ReportPrediction *there =
			&g_array_index(report->predictions, ReportPrediction, via);
		double added_s = exited || isnan(settled_s)
		                         ? there->duration_s.value - report->duration_s
		                         : there->milestones_s[MILESTONE_SETTLED] - settled_s;

		result->predicted[via] = (TrialTimes){ result->measured.start_s + added_s,
			                               mean_action_s(report, via, &unused) };
	}
}

static bool
analyse_trace(const Trial *trial, const RunOutcome *outcome, const char *trace, GError **error)
{
	Link links[LINK_VIAS];
	CommandSpan span = { 0 };
	AnalysisOptions options = {
		.links = links,
		.n_links = LINK_VIAS,
		.cost_link = &links[LINK_VIA_SSH],
		.observer = { .record = note_span, .data = &span },
	};

	for (LinkVia via = 0; via < LINK_VIAS; via++) {
		links[via] = trial->link;
		links[via].via = via;
	}

	g_autoptr(Report) report = result_analyse(trace, &options, error);

	if (!report)
		return false;
	trial->result->connected = report->connections->len > 0;
	take_times(trial, outcome, report, span);
	for (unsigned i = 0; i < report->remedies->len; i++)
		trial->result->offered |=
			switches_named(g_array_index(report->remedies, ReportRemedy, i).name);
	return true;
}

static bool
run_trial(Trial *trial, GError **error)
{
	static RunOutcome outcome;
	TrialResult *result = trial->result;
	g_autofree char *trace = g_strconcat(trial->stem, ".xcap", NULL);
	g_autofree char *screenshot = experiment_screenshot(trace);
	/* A program may leave its window to a child. The run lasts while any holds this pipe. */
	g_autofree char *script =
		g_strdup_printf("exec 9> >(cat); (%s) || exit; exec 9>&-; wait $!", trial->line);
	const char *words[] = { "dbus-run-session", "--", "bash", "-c", script, NULL };

	unlink(trace);
	trial->experiment.command =
		(char **)words + (trial->home && move_home(trial->home) ? 0 : 2);
	if (!experiment_check(&trial->experiment, error) ||
	    !experiment_run(&trial->experiment, trace, STDOUT_FILENO, &outcome, error))
		return false;
	result->ending = outcome.ending;
	result->status = outcome.status;
	result->output_bytes = lseek(STDOUT_FILENO, 0, SEEK_END);
	result->look = look_at(screenshot);
	return analyse_trace(trial, &outcome, trace, error);
}

void
trial_start(Trial *trial)
{
	g_autofree char *output = g_strconcat(trial->stem, ".out", NULL);
	TrialResult *result = trial->result;
	GError *error = NULL;

	*result = (TrialResult){ .problem = "the run was killed" };
	trial->ran_beside_others = false;

	pid_t child = child_fork(output, trial->log);

	if (child < 0)
		g_strlcpy(result->problem, g_strerror(errno), sizeof(result->problem));
	trial->pid = MAX(child, 0);
	if (child != 0)
		return;
	result->ran = run_trial(trial, &error);
	if (error)
		g_strlcpy(result->problem, error->message, sizeof(result->problem));
	_exit(EXIT_SUCCESS);
}

bool
trial_poll(Trial *trial)
{
	if (!trial->pid || waitpid(trial->pid, NULL, WNOHANG) == 0)
		return false;
	trial->pid = 0;
	return true;
}
