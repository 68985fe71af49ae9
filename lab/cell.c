/* One run of a matrix, in a process of its own. */
#include "lab/cell.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/clock.h"
#include "lab/child.h"

static bool
succeeded(const RunResult *result)
{
	return result->complete && result->figures[FIGURE_STATUS] == 0 &&
	       !isnan(result->figures[FIGURE_DURATION]);
}

static char *
path_for(const MatrixCell *cell, const char *folder, const char *suffix)
{
	g_autofree char *link = link_to_string(&cell->experiment.link);
	g_autofree char *name = g_strdup_printf("%s_%s_%d", cell->experiment.transport->name,
	                                        g_strdelimit(link, ",", '_'), cell->repeat);

	return g_strconcat(folder, "/", cell->repeat ? g_strdelimit(name, "=", '-') : "baseline",
	                   suffix, NULL);
}

static char *
describe_failure(const MatrixCell *cell)
{
	const RunResult *result = &cell->result;

	if (result->complete && result->ending == ENDING_TIMEOUT)
		return g_strdup("it ran into the --timeout");
	if (result->complete && result->figures[FIGURE_STATUS] != 0)
		return g_strdup_printf("%s ended with status %.0f",
		                       result->ending == ENDING_DRIVEN ? "--drive" : "the command",
		                       result->figures[FIGURE_STATUS]);
	if (result->complete)
		return g_strdup("the command made no X connection");
	return child_last_words(cell->log) ?: g_strdup("the run was killed");
}

static void
load_result(MatrixCell *cell)
{
	if (!result_load(&cell->result, cell->trace, NULL) || !cell->result.complete)
		result_clear(&cell->result);
	cell->state = succeeded(&cell->result) ? CELL_MEASURED : CELL_FAILED;
	if (cell->state == CELL_FAILED)
		cell->problem = describe_failure(cell);
}

MatrixCell *
cell_new(const Experiment *experiment, int repeat, const char *folder)
{
	g_autofree char *link = link_to_string(&experiment->link);
	MatrixCell *cell = g_new(MatrixCell, 1);

	*cell = (MatrixCell){
		.experiment = *experiment,
		.repeat = repeat,
		.name = g_strdup_printf("%s via %s", link, experiment->transport->name),
		.predicted_duration_s = NAN,
		.predicted_settled_s = NAN,
	};
	cell->trace = path_for(cell, folder, ".xcap");
	cell->log = path_for(cell, folder, ".log");
	result_init(&cell->result);
	if (g_file_test(cell->trace, G_FILE_TEST_EXISTS))
		load_result(cell);
	return cell;
}

void
cell_free(MatrixCell *cell)
{
	if (!cell)
		return;
	result_clear(&cell->result);
	g_free(cell->predicted_actions_s);
	g_free(cell->name);
	g_free(cell->trace);
	g_free(cell->log);
	g_free(cell->problem);
	g_free(cell);
}

void
cell_reset(MatrixCell *cell)
{
	g_autofree char *screenshot = experiment_screenshot(cell->trace);

	unlink(cell->trace);
	unlink(screenshot);
	result_clear(&cell->result);
	g_clear_pointer(&cell->problem, g_free);
	cell->state = CELL_WAITING;
}

void
cell_start(MatrixCell *cell)
{
	GError *error = NULL;

	cell_reset(cell);
	cell->started_ns = clock_now_ns();
	cell->ran_beside_others = false;
	cell->pid = child_fork(cell->log, cell->log);
	if (cell->pid == 0)
		_exit(result_measure(&cell->result, &cell->experiment, cell->trace, false, &error)
		              ? EXIT_SUCCESS
		              : cli_failure(error));
	cell->state = cell->pid > 0 ? CELL_RUNNING : CELL_FAILED;
	if (cell->pid < 0)
		cell->problem = g_strdup_printf("cannot start it: %s", g_strerror(errno));
}

bool
cell_poll(MatrixCell *cell)
{
	if (cell->state != CELL_RUNNING || waitpid(cell->pid, NULL, WNOHANG) == 0)
		return false;
	load_result(cell);
	return true;
}
