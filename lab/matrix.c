/* Many runs of one command: links by transports by repeats, kept in a folder.
 *
 * A baseline over the fastest link comes first. What it predicts gives each cell's expected time,
 * and tells which cells will spend nearly all of it waiting and so can share the machine. */
#include "lab/matrix.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "analyse/analysis.h"
#include "common/cli.h"
#include "common/clock.h"
#include "common/quantity.h"
#include "lab/fingerprint.h"
#include "lab/process.h"
#include "lab/summary.h"

/* A cell this many times slower than the baseline leaves the processor nearly idle. */
#define IDLE_FACTOR 10
/* Starting the servers and ending the run. */
#define OVERHEAD_S 0.5
/* With no delay, a press is in the trace within this. */
#define SAME_PRESS_NS (50 * MILLISECOND)
#define FINGERPRINT_FILE "files.txt"

typedef struct {
	const MatrixPlan *plan;
	MatrixCell *baseline;
	GPtrArray *cells;
	char *fingerprint; /* its path */
	GError *replaced;  /* set if the program changes while cells are running */
} Matrix;

MatrixRoute *
matrix_add_route(GArray *routes, MatrixRoute route)
{
	g_autofree char *link = link_to_string(&route.link);

	for (guint i = 0; i < routes->len; i++) {
		MatrixRoute *other = &g_array_index(routes, MatrixRoute, i);
		g_autofree char *other_link = link_to_string(&other->link);

		/* By their text, as that names their files. */
		if (other->transport == route.transport && g_str_equal(link, other_link))
			return other;
	}
	g_array_append_val(routes, route);
	return &g_array_index(routes, MatrixRoute, routes->len - 1);
}

static void
append_words(GString *out, const char *label, char **words)
{
	g_string_append(out, label);
	for (; words && *words; words++) {
		g_autofree char *quoted = g_shell_quote(*words);

		g_string_append_printf(out, " %s", quoted);
	}
	g_string_append_c(out, '\n');
}

static bool
folder_has(const MatrixPlan *plan, const char *name)
{
	g_autofree char *path = g_build_filename(plan->folder, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool
overwrites_nothing(const MatrixPlan *plan, GError **error)
{
	static const char *const names[] = { "baseline.xcap", "baseline.log", SUMMARY_CSV,
		                             SUMMARY_ACTIONS_CSV, FINGERPRINT_FILE };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (folder_has(plan, names[i]))
			return fail(error, "%s/%s would be overwritten: choose a new folder",
			            plan->folder, names[i]);
	return true;
}

/* Resuming must not mix in the traces of a different experiment. If the earlier one has no
 * baseline, as after a mistyped command, there are no such traces. */
static bool
claim_folder(const MatrixPlan *plan, const MatrixCell *baseline, GError **error)
{
	const Experiment *experiment = &plan->experiment;
	g_autofree char *path = g_build_filename(plan->folder, "experiment.txt", NULL);
	g_autoptr(GString) description = g_string_new(NULL);
	g_autofree char *earlier = NULL;

	append_words(description, "command:", experiment->command);
	append_words(description, "wm:", experiment->desktop.window_manager);
	append_words(description, "server-args:", experiment->desktop.server_args);
	append_words(description, "viewer-args:", experiment->desktop.viewer_args);
	g_string_append_printf(description,
	                       "screen: %s\ncongestion: %s\nsettle: %g s\nstacks: %s\n",
	                       experiment->desktop.size, experiment->congestion,
	                       experiment->settle_ns / 1e9, experiment->stacks ? "yes" : "no");
	if (experiment->driver)
		append_words(description, "drive:", (char *[]){ experiment->driver, NULL });
	for (const char *const *name = WORDS("LD_LIBRARY_PATH", "LD_PRELOAD"); *name; name++)
		if (g_getenv(*name))
			g_string_append_printf(description, "%s: %s\n", *name, g_getenv(*name));
	if (!g_file_get_contents(path, &earlier, NULL, NULL)) {
		if (!overwrites_nothing(plan, error))
			return false;
	} else if (!g_str_has_prefix(earlier, "command:") || baseline->state == CELL_MEASURED ||
	           folder_has(plan, SUMMARY_CSV)) {
		return g_str_equal(earlier, description->str) ||
		       fail(error,
		            "%s describes another command or other options: choose a new folder",
		            path);
	}
	return g_file_set_contents_full(path, description->str, -1, G_FILE_SET_CONTENTS_CONSISTENT,
	                                0600, error);
}

/* Returns a descriptor that holds the folder's lock, or -1. */
static int
lock_folder(const char *folder, GError **error)
{
	int fd = g_mkdir_with_parents(folder, 0777) == 0 ? open(folder, O_DIRECTORY | O_CLOEXEC)
	                                                 : -1;

	if (fd < 0) {
		fail(error, "%s: %s", folder, g_strerror(errno));
	} else if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		fail(error, "%s: another matrix is running there", folder);
		close(fd);
		return -1;
	}
	return fd;
}

/* When the command will be done. */
static double
predicted_s(const Matrix *matrix, const ReportPrediction *prediction)
{
	double settled_s = prediction->milestones_s[MILESTONE_SETTLED];

	return matrix->baseline->result.ending == ENDING_SETTLED && !isnan(settled_s)
	               ? settled_s
	               : prediction->duration_s.value;
}

static double
baseline_s(const Matrix *matrix)
{
	const RunResult *result = &matrix->baseline->result;

	return fmin(result->figures[FIGURE_DURATION],
	            result->ending == ENDING_SETTLED ? result->figures[FIGURE_SETTLED] : NAN);
}

static double
run_time_s(const Matrix *matrix, double work_s)
{
	const Experiment *experiment = &matrix->plan->experiment;

	if (matrix->baseline->result.ending == ENDING_SETTLED)
		work_s += experiment->settle_ns / 1e9;
	if (experiment->timeout_ns)
		work_s = fmin(work_s, experiment->timeout_ns / 1e9);
	return work_s + OVERHEAD_S;
}

static double
remaining_s(const Matrix *matrix)
{
	double alone_s = 0, shared_s = 0, longest_s = 0;

	for (guint i = 0; i < matrix->cells->len; i++) {
		const MatrixCell *cell = matrix->cells->pdata[i];
		double left_s = cell->expected_s;

		if (cell->state == CELL_RUNNING)
			left_s = fmax(0, left_s - (clock_now_ns() - cell->started_ns) / 1e9);
		else if (cell->state != CELL_WAITING || !cell->wanted)
			continue;
		*(cell->alone ? &alone_s : &shared_s) += left_s;
		longest_s = fmax(longest_s, cell->alone ? 0 : left_s);
	}
	return alone_s + fmax(longest_s, shared_s / matrix->plan->jobs);
}

/* Of those that this matrix was asked for. */
static guint
count_cells(const Matrix *matrix, CellState state)
{
	guint count = 0;

	for (guint i = 0; i < matrix->cells->len; i++) {
		const MatrixCell *cell = matrix->cells->pdata[i];

		count += cell->wanted && cell->state == state;
	}
	return count;
}

static guint
count_wanted(const Matrix *matrix)
{
	guint count = 0;

	for (CellState state = CELL_WAITING; state <= CELL_TOO_LONG; state++)
		count += count_cells(matrix, state);
	return count;
}

/* For each action on the baseline's screen, the prediction for the one in its trace that is nearest
 * in time. `link` is an index into the report's predictions, or -1 for none. */
static double *
predict_actions(const RunResult *baseline, const Report *report, int link)
{
	const ReportAction *traced = (const ReportAction *)report->actions->data,
			   *end = traced + report->actions->len;
	double *done_s = g_new(double, baseline->actions ? baseline->actions->len : 0);

	for (unsigned i = 0; result_action(baseline, i); i++) {
		int64_t press_ns = result_action(baseline, i)->screen.press_ns;

		while (traced + 1 < end &&
		       llabs(traced[1].press_ns - press_ns) < llabs(traced->press_ns - press_ns))
			traced++;
		done_s[i] = link >= 0 && traced < end &&
		                            llabs(traced->press_ns - press_ns) < SAME_PRESS_NS
		                    ? traced->predictions[link].done_s
		                    : NAN;
	}
	return done_s;
}

static void
add_cells(Matrix *matrix, const MatrixRoute *route, const Report *report, int link)
{
	const ReportPrediction *prediction =
		&g_array_index(report->predictions, ReportPrediction, link);
	const MatrixPlan *plan = matrix->plan;
	Experiment experiment = plan->experiment;
	/* Under VNC or xpra the application runs at full speed, whatever the link. */
	double work_s = fmax(baseline_s(matrix), transport_sends_pictures(route->transport)
	                                                 ? 0
	                                                 : predicted_s(matrix, prediction));
	/* For nxproxy and nxagent, that of raw X is only good enough to plan with. */
	bool predicted = !route->transport->agent && route->transport->carrier != CARRIER_NX;

	experiment.link = route->link;
	experiment.transport = route->transport;
	for (int repeat = 1; repeat <= MAX(route->repeats, route->earlier_repeats); repeat++) {
		MatrixCell *cell = cell_new(&experiment, repeat, plan->folder);

		cell->wanted = repeat <= route->repeats;
		if (cell->wanted && cell->state == CELL_FAILED)
			cell_reset(cell);
		if (predicted) {
			cell->predicted_duration_s = prediction->duration_s.value;
			cell->predicted_settled_s = prediction->milestones_s[MILESTONE_SETTLED];
		}
		cell->predicted_actions_s =
			predict_actions(&matrix->baseline->result, report, predicted ? link : -1);
		cell->expected_s = run_time_s(matrix, work_s);
		cell->alone = !(work_s > IDLE_FACTOR * baseline_s(matrix));
		if (cell->state == CELL_WAITING && predicted && experiment.timeout_ns &&
		    work_s > experiment.timeout_ns / 1e9)
			cell->state = CELL_TOO_LONG;
		g_ptr_array_add(matrix->cells, cell);
	}
}

/* The routes in the folder's results, and then those that are new. */
static GArray *
all_routes(const MatrixPlan *plan)
{
	GArray *routes = g_array_new(FALSE, FALSE, sizeof(MatrixRoute));
	g_autofree char *path = g_build_filename(plan->folder, SUMMARY_CSV, NULL);
	g_autofree char *rows = NULL;
	g_autoptr(GRegex) row = g_regex_new(SUMMARY_ROW, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	g_file_get_contents(path, &rows, NULL, NULL);
	for (g_regex_match(row, rows ?: "", 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_auto(GStrv) fields = g_match_info_fetch_all(match);
		MatrixRoute route = { .transport = transport_find(fields[2], NULL) };

		if (route.transport && link_parse(fields[1], &route.link, NULL)) {
			int *repeats = &matrix_add_route(routes, route)->earlier_repeats;

			*repeats = MAX(*repeats, (int)strtol(fields[3], NULL, 10));
		}
	}
	for (guint i = 0; i < plan->routes->len; i++) {
		MatrixRoute route = g_array_index(plan->routes, MatrixRoute, i);

		matrix_add_route(routes, route)->repeats = route.repeats;
	}
	return routes;
}

static bool
plan_cells(Matrix *matrix, GError **error)
{
	g_autoptr(GArray) routes = all_routes(matrix->plan);
	const MatrixRoute *route = (const MatrixRoute *)routes->data;
	g_autofree Link *links = g_new(Link, routes->len);
	AnalysisOptions options = { .links = links, .n_links = routes->len };

	for (guint i = 0; i < routes->len; i++) {
		Carrier carrier = route[i].transport->carrier;

		links[i] = route[i].link;
		links[i].via = carrier == CARRIER_SSH              ? LINK_VIA_SSH
		               : carrier == CARRIER_SSH_COMPRESSED ? LINK_VIA_SSH_COMPRESSED
		                                                   : LINK_VIA_RAW;
	}

	g_autoptr(Report) report = result_analyse(matrix->baseline->trace, &options, error);

	if (!report)
		return false;
	for (guint i = 0; i < routes->len; i++)
		add_cells(matrix, &route[i], report, i);
	cli_say("%u cell%s: %u to run, %u already done, %u only predicted; about %s",
	        count_wanted(matrix), count_wanted(matrix) == 1 ? "" : "s",
	        count_cells(matrix, CELL_WAITING), count_cells(matrix, CELL_MEASURED),
	        count_cells(matrix, CELL_TOO_LONG), quantity_time(remaining_s(matrix)).text);
	return true;
}

static bool
is_stopping(const Matrix *matrix)
{
	return sandbox_stop_signal() || matrix->replaced;
}

/* Waits up to a second, and passes a request to stop on to the cells that are running. */
static void
await_signal(MatrixCell **cells, guint n_cells)
{
	int received = sandbox_next_signal(SECOND);

	for (guint i = 0; received && received == sandbox_stop_signal() && i < n_cells; i++)
		if (cells[i]->state == CELL_RUNNING)
			kill(cells[i]->pid, received);
}

static MatrixCell *
baseline_new(const MatrixPlan *plan)
{
	Experiment experiment = plan->experiment;

	experiment.link = (Link){ 0 };
	experiment.transport = transports;
	return cell_new(&experiment, 0, plan->folder);
}

/* The baseline also shows which files the command consists of. */
static bool
run_baseline(Matrix *matrix, GError **error)
{
	MatrixCell *cell = matrix->baseline;
	g_autoptr(Fingerprint) fingerprint =
		fingerprint_new(cell->experiment.command, cell->experiment.driver, error);

	if (!fingerprint)
		return false;
	cli_say("running a baseline, with no delay");
	cell->experiment.loader_log = fingerprint_loader_log(fingerprint);
	cell_start(cell);
	while (cell->state == CELL_RUNNING && !cell_poll(cell))
		await_signal(&cell, 1);
	if (cell->state != CELL_MEASURED)
		return fail(error, "the baseline failed: %s (see %s)", cell->problem, cell->log);
	return folder_has(matrix->plan, FINGERPRINT_FILE) ||
	       fingerprint_save(fingerprint, matrix->fingerprint, error);
}

static bool
ensure_baseline(Matrix *matrix, GError **error)
{
	if (!folder_has(matrix->plan, FINGERPRINT_FILE)) {
		if (folder_has(matrix->plan, SUMMARY_CSV))
			return fail(error,
			            "%s is missing, so the program may have changed: choose a new "
			            "folder",
			            matrix->fingerprint);
		return run_baseline(matrix, error);
	}
	return fingerprint_check(matrix->fingerprint, error) &&
	       (matrix->baseline->state == CELL_MEASURED || run_baseline(matrix, error));
}

/* Cells that may run side by side go first, and the rest one at a time. */
static MatrixCell *
next_cell(const Matrix *matrix)
{
	guint running = count_cells(matrix, CELL_RUNNING);
	MatrixCell *next = NULL;

	for (guint i = 0; i < matrix->cells->len; i++) {
		MatrixCell *cell = matrix->cells->pdata[i];

		if (cell->state == CELL_RUNNING && cell->alone)
			return NULL;
		if (cell->wanted && cell->state == CELL_WAITING &&
		    (!next || (next->alone && !cell->alone)))
			next = cell;
	}
	return next && running < (next->alone ? 1U : (guint)matrix->plan->jobs) ? next : NULL;
}

static void
start_cells(Matrix *matrix)
{
	for (MatrixCell *cell; !is_stopping(matrix) && (cell = next_cell(matrix));)
		cell_start(cell);

	bool several = count_cells(matrix, CELL_RUNNING) > 1;

	for (guint i = 0; i < matrix->cells->len; i++) {
		MatrixCell *cell = matrix->cells->pdata[i];

		cell->ran_beside_others |= several && cell->state == CELL_RUNNING;
	}
}

/* Many applications allow one instance: a second fails, or only shows an error. */
static bool
met_another_instance(const Matrix *matrix, const MatrixCell *cell)
{
	const RunResult *result = &cell->result;

	if (result->complete && result->ending == ENDING_TIMEOUT)
		return false;
	return cell->state == CELL_FAILED ||
	       result->figures[FIGURE_REQUESTS] <
	               matrix->baseline->result.figures[FIGURE_REQUESTS] / 2;
}

static void
show_progress(const Matrix *matrix, const MatrixCell *cell, bool on_time)
{
	guint left = count_cells(matrix, CELL_WAITING) + count_cells(matrix, CELL_RUNNING);
	RunFigure figure = summary_figure(matrix->baseline, cell->experiment.transport);
	double time_s = cell->result.figures[figure];
	QuantityText time = isnan(time_s) ? (QuantityText){ "done" } : quantity_time(time_s);

	cli_say("[%u/%u] %s: %s%s; about %s left", count_wanted(matrix) - left,
	        count_wanted(matrix), cell->name, cell->problem ?: time.text,
	        on_time ? "" : " (the link ran late)", quantity_time(remaining_s(matrix)).text);
}

static void
finish_cell(Matrix *matrix, MatrixCell *cell)
{
	bool on_time = result_link_was_on_time(&cell->result, &cell->experiment.link);
	bool met_another = met_another_instance(matrix, cell);

	if (matrix->replaced || !fingerprint_check(matrix->fingerprint, &matrix->replaced) ||
	    (sandbox_stop_signal() && cell->state == CELL_FAILED)) {
		cell_reset(cell);
	} else if (cell->ran_beside_others && (met_another || !on_time)) {
		cli_say("%s may have been disturbed, and will run again alone", cell->name);
		cell_reset(cell);
		cell->alone = true;
		for (guint i = 0; met_another && i < matrix->cells->len; i++) {
			MatrixCell *other = matrix->cells->pdata[i];

			other->alone |= other->state == CELL_WAITING;
		}
	} else {
		show_progress(matrix, cell, on_time);
	}
}

static void
run_cells(Matrix *matrix)
{
	for (start_cells(matrix); count_cells(matrix, CELL_RUNNING) > 0; start_cells(matrix)) {
		await_signal((MatrixCell **)matrix->cells->pdata, matrix->cells->len);
		for (guint i = 0; i < matrix->cells->len; i++)
			if (cell_poll(matrix->cells->pdata[i]))
				finish_cell(matrix, matrix->cells->pdata[i]);
	}
}

static int
run_in_folder(const MatrixPlan *plan)
{
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func((GDestroyNotify)cell_free);
	g_autoptr(GError) error = NULL;
	g_autoptr(MatrixCell) baseline = baseline_new(plan);
	g_autofree char *fingerprint = g_build_filename(plan->folder, FINGERPRINT_FILE, NULL);
	Matrix matrix = {
		.plan = plan, .baseline = baseline, .cells = cells, .fingerprint = fingerprint
	};

	if (!claim_folder(plan, baseline, &error) || !ensure_baseline(&matrix, &error) ||
	    !plan_cells(&matrix, &error))
		return sandbox_failure(error);
	run_cells(&matrix);

	g_autoptr(GError) replaced = matrix.replaced;

	if (!summary_write(cells, baseline, plan->folder, plan->chart_format, &error) || replaced)
		return cli_failure(error ?: replaced);
	if (sandbox_stop_signal()) {
		cli_say("interrupted; the same command resumes");
		return 128 + sandbox_stop_signal();
	}
	if (count_cells(&matrix, CELL_FAILED) == 0)
		return EXIT_SUCCESS;
	cli_say("%u of %u cells failed: see their logs; the same command tries them again",
	        count_cells(&matrix, CELL_FAILED), count_wanted(&matrix));
	return EXIT_FAILURE;
}

int
matrix_run(const MatrixPlan *plan)
{
	g_autoptr(GError) error = NULL;
	int lock_fd = lock_folder(plan->folder, &error);

	if (lock_fd < 0)
		return cli_failure(error);
	sandbox_block_signals();

	int status = run_in_folder(plan);

	close(lock_fd);
	return status;
}
