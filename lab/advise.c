/* Tries remedies on a command, and ranks them.
 *
 * The command runs with no delay, as given and then with each switch that its report offers. That
 * shows whether the switch works, and predicts its time. Whatever would not take too long is then
 * measured across the link, as are the transports. Those runs mostly wait, so they overlap. */
#include "lab/advise.h"

#include <errno.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/clock.h"
#include "common/order.h"
#include "common/quantity.h"
#include "lab/child.h"
#include "lab/process.h"

/* A remedy must save this share of the time, and this long, to be told from chance. */
#define LEAST_GAIN 0.05
#define LEAST_GAIN_S 0.3
/* A run that takes this many times as long as with no delay can share the machine. */
#define IDLE_FACTOR 4
/* Of the timeout: a run that is predicted to take longer is not started. */
#define MEASURABLE_SHARE (2.0 / 3)

/* Clear of the displays that sshd gives out. A VNC viewer takes a number over 99 for a port. */
enum {
	FIRST_VNC_DISPLAY = 70,
	FIRST_XPRA_DISPLAY = 150,
};

typedef struct {
	const AdvicePlan *plan;
	Experiment experiment;
	const char *scratch; /* a temporary folder */
	const char *login;   /* USER@HOST */
	GPtrArray *remedies, *trials;
	TriedRemedy *unchanged;
	const TrialResult *expected; /* the command as given, with no delay */
	bool look_varies;            /* from run to run, so it proves nothing */
} Advice;

static void
remedy_free(TriedRemedy *remedy)
{
	g_free(remedy->name);
	g_free(remedy->command);
	g_free(remedy->desk_command);
	g_free(remedy->loses);
	g_free(remedy->problem);
	g_free(remedy);
}

static int
count_running(const Advice *advice)
{
	int count = 0;

	for (guint i = 0; i < advice->trials->len; i++)
		count += ((Trial *)advice->trials->pdata[i])->pid != 0;
	return count;
}

static void
show_progress(const Trial *trial)
{
	const TrialResult *result = trial->result;
	g_autofree char *name = g_path_get_basename(trial->stem);
	QuantityText time = quantity_time(result->measured.start_s);

	if (!sandbox_stop_signal())
		cli_say("%s: %s", g_strdelimit(name, "_", ' '),
		        !result->ran                       ? result->problem
		        : result->ending == ENDING_TIMEOUT ? "timed out"
		        : result->status                   ? "failed"
		                                           : time.text);
}

/* Waits a little, and passes a request to stop on to the trials. */
static void
poll_trials(const Advice *advice)
{
	int received = sandbox_next_signal(SECOND / 10);
	bool several = count_running(advice) > 1;

	for (guint i = 0; i < advice->trials->len; i++) {
		Trial *trial = advice->trials->pdata[i];

		if (trial->pid && received && received == sandbox_stop_signal())
			kill(trial->pid, received);
		trial->ran_beside_others |= trial->pid && several;
		if (trial_poll(trial))
			show_progress(trial);
	}
}

static void
await_all(const Advice *advice)
{
	while (count_running(advice) > 0)
		poll_trials(advice);
}

/* With `await`, the run needs the processor, and nothing more is started until it has ended. Any
 * other run needs it at first, for about as long as the command takes with no delay. */
static void
run(const Advice *advice, Trial *trial, bool await)
{
	while (count_running(advice) >= advice->plan->jobs)
		poll_trials(advice);
	if (!sandbox_stop_signal())
		trial_start(trial);

	int64_t next_ns =
		await ? INT64_MAX
		      : clock_now_ns() + (int64_t)(advice->expected->measured.start_s * SECOND);

	while (trial->pid && clock_now_ns() < next_ns)
		poll_trials(advice);
}

/* A NULL transport is for a run with no delay. */
static Trial *
add_trial(const Advice *advice, const TriedRemedy *remedy, const char *transport)
{
	const AdvicePlan *plan = advice->plan;
	Trial model = {
		.experiment = advice->experiment,
		.link = advice->experiment.link,
		.line = remedy->command,
		.stem = g_strdup_printf("%s/%s_%s", plan->folder ?: advice->scratch, remedy->name,
		                        transport ? "across_the_link" : "with_no_delay"),
		.home = plan->own_home
		                ? NULL
		                : g_strdup_printf("%s/%u", advice->scratch, advice->trials->len),
	};

	model.experiment.transport = transport_find(transport ?: "raw", NULL);
	if (!transport)
		model.experiment.link = (Link){ 0 };
	g_ptr_array_add(advice->trials, trial_new(&model));
	return advice->trials->pdata[advice->trials->len - 1];
}

/* Takes over `name` and `command`. */
static TriedRemedy *
add_remedy(const Advice *advice, char *name, char *command, LinkVia via)
{
	TriedRemedy *remedy = g_new0(TriedRemedy, 1);

	remedy->name = name;
	remedy->command = command;
	remedy->via = via;
	remedy->measured = remedy->predicted = (TrialTimes){ NAN, NAN };
	g_ptr_array_add(advice->remedies, remedy);
	return remedy;
}

/* NULL if the command does what it did as given. The caller frees it. */
static char *
find_fault(const Advice *advice, const TrialResult *result)
{
	const TrialResult *expected = advice->expected;

	if (result->status || result->ending != expected->ending)
		return g_strdup_printf(result->ending == ENDING_EXIT ? "it ends with status %d"
		                       : result->ending == ENDING_DRIVEN
		                               ? "--drive ends with status %d"
		                               : "it does not end",
		                       result->status);
	if (result->ending == ENDING_EXIT)
		return result->output_bytes < expected->output_bytes / 2
		               ? g_strdup("it prints much less")
		               : NULL;
	if (expected->presses > 0 && isnan(result->measured.action_s))
		return g_strdup("it does not answer the presses");
	return advice->look_varies ? NULL
	                           : g_strdup(look_difference(&result->look, &expected->look));
}

static double
total_s(const Advice *advice, TrialTimes times)
{
	unsigned presses = advice->expected->presses;

	return times.start_s + (presses ? presses * times.action_s : 0);
}

/* Compares like with like where it can: a prediction may be wrong for both in the same way. */
static bool
is_faster(const Advice *advice, const TriedRemedy *remedy, const TriedRemedy *other)
{
	bool measured = !isnan(remedy->measured.start_s) && !isnan(other->measured.start_s);
	bool predicted = !measured && !isnan(remedy->predicted.start_s + other->predicted.start_s);
	double time_s = predicted ? total_s(advice, remedy->predicted) : remedy->rank_s;
	double other_s = predicted ? total_s(advice, other->predicted) : other->rank_s;

	return other_s - time_s >= MAX(LEAST_GAIN * other_s, LEAST_GAIN_S);
}

/* Returns whether the trial showed the remedy to work. If not, that is the verdict. */
static bool
judge_trial(const Advice *advice, TriedRemedy *remedy, const Trial *trial)
{
	const TrialResult *result = trial->result;

	if (!result->ran) {
		remedy->verdict = VERDICT_UNTRIED;
		remedy->problem = g_strdup(result->problem);
	} else if (result->ending == ENDING_TIMEOUT) {
		remedy->verdict = VERDICT_UNFINISHED;
		remedy->problem =
			g_strdup_printf("not ready after %s",
		                        quantity_time(trial->experiment.timeout_ns / 1e9).text);
	} else if ((remedy->problem = find_fault(advice, result))) {
		remedy->verdict = VERDICT_BROKEN;
	}
	return !remedy->problem;
}

/* From the trials that have ended. */
static void
judge(const Advice *advice, TriedRemedy *remedy)
{
	const Trial *across = remedy->across;
	/* Without ssh on this machine, a prediction is all that there is. */
	bool tried = across && !across->pid && (across->result->ran || !remedy->local);

	if (remedy->verdict == VERDICT_UNTRIED)
		return;
	g_clear_pointer(&remedy->problem, g_free);
	remedy->measured = (TrialTimes){ NAN, NAN };
	if (remedy->local && judge_trial(advice, remedy, remedy->local))
		remedy->predicted = remedy->local->result->predicted[remedy->via];
	if (!remedy->problem && tried && judge_trial(advice, remedy, across))
		remedy->measured = across->result->measured;
	remedy->rank_s = total_s(advice, isnan(remedy->measured.start_s) ? remedy->predicted
	                                                                 : remedy->measured);
	if (remedy == advice->unchanged)
		remedy->verdict = VERDICT_UNCHANGED;
	else if (!remedy->problem)
		remedy->verdict = is_faster(advice, remedy, advice->unchanged) ? VERDICT_FASTER
		                                                               : VERDICT_NO_FASTER;
}

static void
measure_through_ssh(const Advice *advice, TriedRemedy *remedy)
{
	double predicted_s = remedy->predicted.start_s;
	double timeout_s = advice->experiment.timeout_ns / 1e9;
	double expected_s = fmin(predicted_s, advice->unchanged->predicted.start_s);

	if (timeout_s > 0 && predicted_s > MEASURABLE_SHARE * timeout_s)
		return;
	remedy->across =
		add_trial(advice, remedy, remedy->via == LINK_VIA_SSH ? "ssh" : "ssh-compressed");
	run(advice, remedy->across,
	    !(expected_s >= IDLE_FACTOR * advice->expected->measured.start_s));
}

static bool
check_unchanged(const Advice *advice, const Trial *trial, GError **error)
{
	const TrialResult *result = trial->result;
	g_autofree char *words = child_last_words(trial->log);

	if (!result->ran)
		return fail(error, "%s", result->problem);
	if (result->ending == ENDING_TIMEOUT)
		return fail(
			error,
			"even with no delay, the command showed no window that came to rest within "
			"%s; start it without an animation, or give a longer --timeout",
			quantity_time(trial->experiment.timeout_ns / 1e9).text);
	if (result->status)
		return fail(error, "even with no delay, %s ended with status %d%s%s%s",
		            result->ending == ENDING_DRIVEN ? "--drive" : "the command",
		            result->status, words ? ": " : "", words ?: "",
		            advice->plan->own_home ? ""
		                                   : " (if it needs your files, give --own-home)");
	return result->connected || fail(error, "the command made no X connection to its $DISPLAY");
}

/* Twice: the first run fills the caches of the disk, and shows what varies from run to run. */
static bool
try_unchanged(Advice *advice, GError **error)
{
	char *line = switches_apply(0, (const char *const *)advice->experiment.command);
	TriedRemedy *remedy = add_remedy(advice, g_strdup("unchanged"), line, LINK_VIA_SSH);
	Trial *trials[2];

	for (int i = 0; i < 2; i++) {
		run(advice, trials[i] = add_trial(advice, remedy, NULL), true);
		if (!check_unchanged(advice, trials[i], error))
			return false;
	}
	remedy->local = trials[1];
	advice->unchanged = remedy;
	advice->expected = trials[1]->result;
	advice->look_varies = advice->expected->ending != ENDING_EXIT &&
	                      look_difference(&trials[0]->result->look, &advice->expected->look);
	if (advice->look_varies)
		cli_say("its window differs from run to run, so a wrong picture will go unnoticed");
	judge(advice, remedy);
	measure_through_ssh(advice, remedy);
	return true;
}

/* NULL if they do not fit the command. */
static TriedRemedy *
try_switches(const Advice *advice, SwitchSet set)
{
	char *line = switches_apply(set, (const char *const *)advice->experiment.command);

	if (!line)
		return NULL;

	TriedRemedy *remedy = add_remedy(advice, switches_names(set, "+"), line, LINK_VIA_SSH);
	GString *loses = g_string_new(NULL);

	for (unsigned i = 0; switches[i].name; i++)
		if (set >> i & 1)
			g_string_append_printf(loses, "%s%s", loses->len ? "; " : "",
			                       switches[i].loses);
	remedy->loses = g_string_free(loses, FALSE);
	remedy->switches = set;
	run(advice, remedy->local = add_trial(advice, remedy, NULL), true);
	judge(advice, remedy);
	/* The link may show a small gain that the prediction does not. */
	if (!remedy->problem)
		measure_through_ssh(advice, remedy);
	return remedy;
}

/* The same command, from a session with ssh -C. */
static TriedRemedy *
add_compressed(const Advice *advice, const TriedRemedy *plain)
{
	char *name = plain == advice->unchanged ? g_strdup("ssh-compressed")
	                                        : g_strconcat(plain->name, "+ssh-compressed", NULL);
	TriedRemedy *remedy =
		add_remedy(advice, name, g_strdup(plain->command), LINK_VIA_SSH_COMPRESSED);

	remedy->desk_command = g_strconcat("ssh -XC ", advice->login, NULL);
	remedy->host_packages = plain->host_packages;
	remedy->loses = g_strdup(plain->loses);
	remedy->local = plain->local;
	remedy->plain = plain;
	return remedy;
}

static void
try_compressed(const Advice *advice, const TriedRemedy *plain)
{
	TriedRemedy *remedy = add_compressed(advice, plain);

	judge(advice, remedy);
	if (plain == advice->unchanged || is_faster(advice, remedy, plain))
		measure_through_ssh(advice, remedy);
}

/* Each alone, and then together those that work and are predicted to save anything. */
static void
try_all_switches(const Advice *advice)
{
	g_auto(GStrv) environment = g_get_environ();
	SwitchSet offered = advice->expected->offered &
	                    ~switches_in_use(environment, advice->experiment.command);
	SwitchSet helpful = 0;
	const TriedRemedy *best = NULL;

	for (unsigned i = 0; switches[i].name; i++) {
		const TriedRemedy *remedy = offered >> i & 1 ? try_switches(advice, 1U << i) : NULL;

		if (remedy && total_s(advice, remedy->predicted) <
		                      total_s(advice, advice->unchanged->predicted)) {
			helpful |= remedy->switches;
			best = remedy;
		}
	}
	if (best && helpful != best->switches)
		best = try_switches(advice, helpful);
	if (best && !best->problem)
		try_compressed(advice, best);
}

static bool
is_installed(const Advice *advice, TriedRemedy *remedy, const char *transport)
{
	Experiment experiment = advice->experiment;
	g_autoptr(GError) error = NULL;

	experiment.transport = transport_find(transport, NULL);
	if (experiment_check(&experiment, &error))
		return true;
	remedy->verdict = VERDICT_UNTRIED;
	remedy->problem = g_strdup(error->message);
	return false;
}

static void
try_nxagent(const Advice *advice)
{
	g_autofree char *script = transport_nxagent_script();
	g_autofree char *in_path = g_find_program_in_path(TRANSPORT_NXAGENT_SCRIPT);
	g_autofree char *word = switches_apply(
		0, WORDS(g_strcmp0(script, in_path) ? script : TRANSPORT_NXAGENT_SCRIPT));
	TriedRemedy *remedy =
		add_remedy(advice, g_strdup("nxagent"),
	                   g_strjoin(" ", word, advice->unchanged->command, NULL), LINK_VIA_SSH);

	remedy->host_packages = "nxagent";
	remedy->loses = g_strdup("3D views, smooth scrolling and touch");
	if (!is_installed(advice, remedy, "nxagent"))
		return;
	measure_through_ssh(advice, remedy);
	measure_through_ssh(advice, add_compressed(advice, remedy));
}

static int
free_display(int number)
{
	for (;; number++) {
		g_autofree char *socket = g_strdup_printf("/tmp/.X11-unix/X%d", number);

		if (!g_file_test(socket, G_FILE_TEST_EXISTS))
			return number;
	}
}

/* The command runs on a display of the host's, which the desk has started and connected to. */
static TriedRemedy *
add_remote_display(const Advice *advice, const char *name, int display)
{
	return add_remedy(advice, g_strdup(name),
	                  g_strdup_printf("DISPLAY=:%d %s", display, advice->unchanged->command),
	                  LINK_VIA_SSH);
}

static void
try_remote_display(const Advice *advice, TriedRemedy *remedy, const char *transport)
{
	if (!is_installed(advice, remedy, transport))
		return;
	remedy->across = add_trial(advice, remedy, transport);
	remedy->across->line = advice->unchanged->command;
	run(advice, remedy->across, true);
}

static void
try_xpra(const Advice *advice)
{
	int display = free_display(FIRST_XPRA_DISPLAY);
	TriedRemedy *remedy = add_remote_display(advice, "xpra", display);

	remedy->desk_command = g_strdup_printf("xpra start ssh://%s/%d", advice->login, display);
	remedy->host_packages = "xpra";
	/* Without the second, its windows are black. */
	remedy->desk_packages = "xpra python3-gi-cairo";
	remedy->loses = g_strdup("sharpness while things move");
	try_remote_display(advice, remedy, "xpra");
}

static void
try_vnc(const Advice *advice)
{
	int display = free_display(FIRST_VNC_DISPLAY);
	TriedRemedy *remedy = add_remote_display(advice, "vnc", display);

	remedy->desk_command = g_strdup_printf(
		"ssh -t %s tigervncserver :%d -xstartup openbox && vncviewer -via %s localhost:%d",
		advice->login, display, advice->login, display);
	remedy->host_packages = "tigervnc-standalone-server tigervnc-tools openbox";
	remedy->desk_packages = "tigervnc-viewer";
	remedy->loses = g_strdup("separate windows; sharpness while things move");
	try_remote_display(advice, remedy, "vnc-ssh");
}

static int
compare_remedies(const void *a, const void *b)
{
	const TriedRemedy *first = *(TriedRemedy *const *)a, *second = *(TriedRemedy *const *)b;

	return ASCENDING(first->verdict, second->verdict)
	               ?: ASCENDING(first->rank_s, second->rank_s);
}

/* Compression is listed with another remedy only if it adds to it. */
static bool
is_needless(const Advice *advice, const TriedRemedy *remedy)
{
	const TriedRemedy *plain = remedy->plain;

	if (!plain || plain == advice->unchanged)
		return false;
	if (plain->verdict == VERDICT_UNFINISHED)
		return remedy->problem;
	return plain->problem || remedy->problem || !is_faster(advice, remedy, plain);
}

static void
rank(const Advice *advice)
{
	GPtrArray *remedies = advice->remedies;

	await_all(advice);
	for (guint i = 0; i < remedies->len; i++) {
		TriedRemedy *remedy = remedies->pdata[i];

		judge(advice, remedy);
		/* It may have failed because the program allows only one instance. */
		if (remedy->problem && remedy->verdict != VERDICT_UNFINISHED && remedy->across &&
		    remedy->across->ran_beside_others &&
		    remedy->across->result->ending != ENDING_TIMEOUT &&
		    !(remedy->plain && remedy->plain->problem)) {
			run(advice, remedy->across, true);
			judge(advice, remedy);
		}
	}
	for (guint i = remedies->len; i-- > 0;)
		if (is_needless(advice, remedies->pdata[i]))
			g_ptr_array_remove_index(remedies, i);
	g_ptr_array_sort(remedies, compare_remedies);
}

static bool
advise(Advice *advice, GError **error)
{
	const char *folder = advice->plan->folder;
	double load;

	if (folder && g_mkdir_with_parents(folder, 0700) < 0)
		return fail(error, "%s: %s", folder, g_strerror(errno));
	cli_say("running the command about a dozen times; this takes a minute or two");
	if (getloadavg(&load, 1) == 1 && load > g_get_num_processors())
		cli_say("this machine is busy, so the times will be too long");
	if (!try_unchanged(advice, error))
		return false;
	try_nxagent(advice);
	try_compressed(advice, advice->unchanged);
	try_all_switches(advice);
	try_xpra(advice);
	try_vnc(advice);
	rank(advice);
	if (sandbox_stop_signal())
		return fail(error, "interrupted");

	g_autofree char *text = (advice->plan->json ? advice_to_json : advice_to_text)(
		advice->remedies, &advice->experiment);

	return (fputs(text, stdout) >= 0 && fflush(stdout) == 0) ||
	       fail(error, "cannot print the result: %s", g_strerror(errno));
}

static int
remove_file(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	remove(path);
	return 0;
}

int
advise_run(const AdvicePlan *plan)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) remedies = g_ptr_array_new_with_free_func((GDestroyNotify)remedy_free);
	g_autoptr(GPtrArray) trials = g_ptr_array_new_with_free_func((GDestroyNotify)trial_free);
	g_autofree char *scratch = g_dir_make_tmp("xcaplab-XXXXXX", &error);
	g_autofree char *login = g_strconcat(g_get_user_name(), "@", g_get_host_name(), NULL);
	Advice advice = { plan,     plan->experiment, scratch,          login,
		          remedies, trials,           .unchanged = NULL };

	if (!scratch)
		return cli_failure(error);
	sandbox_block_signals();

	bool succeeded = advise(&advice, &error);

	await_all(&advice);
	nftw(scratch, remove_file, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	return succeeded ? EXIT_SUCCESS : sandbox_failure(error);
}
