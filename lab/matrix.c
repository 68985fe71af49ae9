/* Many runs of one command: links by transports by repeats, kept in a folder.
 *
 * A baseline over the fastest link comes first. What it predicts gives each cell's expected time,
 * and tells which cells will spend nearly all of it waiting and so can share the machine. */
#include "lab/matrix.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/file.h>
#include <unistd.h>

#include "analyse/analysis.h"
#include "common/cli.h"
#include "common/quantity.h"
#include "lab/clock.h"
#include "lab/sandbox.h"
#include "lab/summary.h"

/* A cell this many times slower than the baseline leaves the processor all but idle. */
#define IDLE_FACTOR 10
/* Starting the servers and ending the run. */
#define OVERHEAD_S 0.5

typedef struct {
	const Plan *plan;
	Cell *baseline;
	GPtrArray *cells;
	int stop_signal;
} Matrix;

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
folder_has(const Plan *plan, const char *name)
{
	g_autofree char *path = g_build_filename(plan->folder, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool
displaces_nothing(const Plan *plan, GError **error)
{
	static const char *const names[] = { "baseline.xcap", "baseline.log", SUMMARY_CSV };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (folder_has(plan, names[i]))
			return fail(error, "%s/%s would be overwritten: choose a new folder",
			            plan->folder, names[i]);
	return true;
}

/* Resuming must not mix in the traces of a different experiment. One that never got as far as a
 * baseline, such as a mistyped command, has left none. */
static bool
claim_folder(const Plan *plan, const Cell *baseline, GError **error)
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
	if (!g_file_get_contents(path, &earlier, NULL, NULL)) {
		if (!displaces_nothing(plan, error))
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

/* When the command will be done, if X crosses the link as it is. */
static double
predicted_s(const Matrix *matrix, const Cell *cell)
{
	bool settles = matrix->baseline->result.ending == ENDING_SETTLED;

	return settles && !isnan(cell->predicted_settled_s) ? cell->predicted_settled_s
	                                                    : cell->predicted_duration_s;
}

static double
baseline_s(const Matrix *matrix)
{
	const Result *result = &matrix->baseline->result;

	return fmin(result->figures[FIGURE_DURATION],
	            result->ending == ENDING_SETTLED ? result->figures[FIGURE_SETTLED] : NAN);
}

static double
expected_s(const Matrix *matrix, const Cell *cell)
{
	const Experiment *experiment = &cell->experiment;
	double work_s = experiment->transport->vnc ? baseline_s(matrix) : predicted_s(matrix, cell);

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
		const Cell *cell = matrix->cells->pdata[i];
		double left_s = expected_s(matrix, cell);

		if (cell->state == CELL_RUNNING)
			left_s = fmax(0, left_s - (clock_now_ns() - cell->started_ns) / 1e9);
		else if (cell->state != CELL_WAITING)
			continue;
		*(cell->alone ? &alone_s : &shared_s) += left_s;
		longest_s = fmax(longest_s, cell->alone ? 0 : left_s);
	}
	return alone_s + fmax(longest_s, shared_s / matrix->plan->jobs);
}

static guint
count_cells(const Matrix *matrix, CellState state)
{
	guint count = 0;

	for (guint i = 0; i < matrix->cells->len; i++)
		count += ((Cell *)matrix->cells->pdata[i])->state == state;
	return count;
}

static void
add_cells(Matrix *matrix, const ReportPrediction *prediction)
{
	const Plan *plan = matrix->plan;
	Experiment experiment = plan->experiment;

	experiment.link = prediction->link;
	for (guint i = 0; i < plan->transports->len * plan->repeats; i++) {
		experiment.transport = plan->transports->pdata[i / plan->repeats];

		Cell *cell = cell_new(&experiment, i % plan->repeats + 1, plan->folder);

		cell->predicted_duration_s = prediction->duration_s;
		cell->predicted_settled_s = prediction->milestones_s[MILESTONE_SETTLED];
		/* Under VNC the application runs at full speed, whatever the link. */
		cell->alone = experiment.transport->vnc ||
		              !(predicted_s(matrix, cell) > IDLE_FACTOR * baseline_s(matrix));
		if (cell->state == CELL_WAITING && experiment.transport == transports &&
		    experiment.timeout_ns &&
		    predicted_s(matrix, cell) > experiment.timeout_ns / 1e9)
			cell->state = CELL_TOO_LONG;
		g_ptr_array_add(matrix->cells, cell);
	}
}

static bool
plan_cells(Matrix *matrix, GError **error)
{
	GArray *links = matrix->plan->links;
	AnalysisOptions options = { .links = (const Link *)links->data, .n_links = links->len };
	g_autoptr(Input) input =
		input_open((const char *[]){ matrix->baseline->trace, NULL }, false, error);
	g_autoptr(Report) report = input ? analysis_run(input, &options, error) : NULL;

	if (!report)
		return false;
	for (guint i = 0; i < report->predictions->len; i++)
		add_cells(matrix, &g_array_index(report->predictions, ReportPrediction, i));
	cli_say("%u cell%s: %u to run, %u already done, %u only predicted; about %s",
	        matrix->cells->len, matrix->cells->len == 1 ? "" : "s",
	        count_cells(matrix, CELL_WAITING), count_cells(matrix, CELL_MEASURED),
	        count_cells(matrix, CELL_TOO_LONG), quantity_time(remaining_s(matrix)).text);
	return true;
}

/* Waits a while, and passes on to running cells any request to stop. */
static void
await_news(Matrix *matrix, Cell **cells, guint n_cells)
{
	int received = sandbox_next_signal(NS_PER_S);

	if (!received || received == SIGCHLD)
		return;
	matrix->stop_signal = received;
	for (guint i = 0; i < n_cells; i++)
		if (cells[i]->state == CELL_RUNNING)
			kill(cells[i]->pid, received);
}

static Cell *
baseline_new(const Plan *plan)
{
	Experiment experiment = plan->experiment;

	experiment.link = (Link){ 0 };
	experiment.transport = transports;
	return cell_new(&experiment, 0, plan->folder);
}

static bool
run_baseline(Matrix *matrix, GError **error)
{
	Cell *cell = matrix->baseline;

	if (cell->state == CELL_WAITING) {
		cli_say("running a baseline, with no delay");
		cell_start(cell);
	}
	while (cell->state == CELL_RUNNING && !cell_poll(cell))
		await_news(matrix, &cell, 1);
	if (matrix->stop_signal)
		return fail(error, "interrupted");
	return cell->state == CELL_MEASURED ||
	       fail(error, "the baseline failed: %s (see %s)", cell->problem, cell->log);
}

/* Cells that can share go first, and the rest when the machine is empty. */
static Cell *
next_cell(const Matrix *matrix)
{
	guint running = count_cells(matrix, CELL_RUNNING);
	Cell *next = NULL;

	for (guint i = 0; i < matrix->cells->len; i++) {
		Cell *cell = matrix->cells->pdata[i];

		if (cell->state == CELL_RUNNING && cell->alone)
			return NULL;
		if (cell->state == CELL_WAITING && (!next || (next->alone && !cell->alone)))
			next = cell;
	}
	return next && running < (next->alone ? 1U : (guint)matrix->plan->jobs) ? next : NULL;
}

static void
start_cells(Matrix *matrix)
{
	for (Cell *cell; !matrix->stop_signal && (cell = next_cell(matrix));)
		cell_start(cell);

	bool company = count_cells(matrix, CELL_RUNNING) > 1;

	for (guint i = 0; i < matrix->cells->len; i++) {
		Cell *cell = matrix->cells->pdata[i];

		cell->had_company |= company && cell->state == CELL_RUNNING;
	}
}

/* Many applications allow one instance: a second fails, or shows no more than a complaint. */
static bool
clashed(const Matrix *matrix, const Cell *cell)
{
	const Result *result = &cell->result;

	if (result->complete && result->ending == ENDING_TIMEOUT)
		return false;
	return cell->state == CELL_FAILED ||
	       result->figures[FIGURE_REQUESTS] <
	               matrix->baseline->result.figures[FIGURE_REQUESTS] / 2;
}

static void
put_back(Cell *cell)
{
	unlink(cell->trace);
	result_init(&cell->result);
	g_clear_pointer(&cell->problem, g_free);
	cell->state = CELL_WAITING;
	cell->alone = true;
}

static void
show_progress(const Matrix *matrix, const Cell *cell, bool punctual)
{
	guint left = count_cells(matrix, CELL_WAITING) + count_cells(matrix, CELL_RUNNING);
	Figure figure = summary_figure(matrix->baseline, cell->experiment.transport);
	double time_s = cell->result.figures[figure];
	QuantityText time = isnan(time_s) ? (QuantityText){ "done" } : quantity_time(time_s);

	cli_say("[%u/%u] %s: %s%s; about %s left", matrix->cells->len - left, matrix->cells->len,
	        cell->name, cell->problem ?: time.text, punctual ? "" : " (the link ran late)",
	        quantity_time(remaining_s(matrix)).text);
}

static void
conclude(Matrix *matrix, Cell *cell)
{
	bool punctual = result_was_punctual(&cell->result, &cell->experiment.link);
	bool clash = clashed(matrix, cell);

	if (matrix->stop_signal && cell->state == CELL_FAILED) {
		put_back(cell);
	} else if (cell->had_company && (clash || !punctual)) {
		cli_say("%s may have been disturbed, and will run again alone", cell->name);
		put_back(cell);
		for (guint i = 0; clash && i < matrix->cells->len; i++) {
			Cell *other = matrix->cells->pdata[i];

			other->alone |= other->state == CELL_WAITING;
		}
	} else {
		show_progress(matrix, cell, punctual);
	}
}

static void
run_cells(Matrix *matrix)
{
	for (start_cells(matrix); count_cells(matrix, CELL_RUNNING) > 0; start_cells(matrix)) {
		await_news(matrix, (Cell **)matrix->cells->pdata, matrix->cells->len);
		for (guint i = 0; i < matrix->cells->len; i++)
			if (cell_poll(matrix->cells->pdata[i]))
				conclude(matrix, matrix->cells->pdata[i]);
	}
}

static int
run_in_folder(const Plan *plan)
{
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func((GDestroyNotify)cell_free);
	g_autoptr(GError) error = NULL;
	g_autoptr(Cell) baseline = baseline_new(plan);
	Matrix matrix = { .plan = plan, .baseline = baseline, .cells = cells };

	if (!claim_folder(plan, baseline, &error) || !run_baseline(&matrix, &error) ||
	    !plan_cells(&matrix, &error))
		return cli_failure(error);
	run_cells(&matrix);
	if (!summary_write(cells, baseline, plan->folder, plan->chart_format, &error))
		return cli_failure(error);
	if (matrix.stop_signal) {
		cli_say("interrupted; the same command resumes");
		return 128 + matrix.stop_signal;
	}
	if (count_cells(&matrix, CELL_FAILED) == 0)
		return EXIT_SUCCESS;
	cli_say("%u of %u cells failed: see their logs; the same command tries them again",
	        count_cells(&matrix, CELL_FAILED), cells->len);
	return EXIT_FAILURE;
}

int
matrix_run(const Plan *plan)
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
