/* One run of a matrix, in a process of its own. */
#include "lab/cell.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"
#include "lab/clock.h"

static bool
succeeded(const Result *result)
{
	return result->complete && result->figures[FIGURE_STATUS] == 0 &&
	       !isnan(result->figures[FIGURE_DURATION]);
}

static char *
path_for(const Cell *cell, const char *folder, const char *suffix)
{
	g_autofree char *link = link_to_string(&cell->experiment.link);
	g_autofree char *name = g_strdup_printf("%s_%s_%d", cell->experiment.transport->name,
	                                        g_strdelimit(link, ",", '_'), cell->repeat);

	return g_strconcat(folder, "/", cell->repeat ? g_strdelimit(name, "=", '-') : "baseline",
	                   suffix, NULL);
}

/* The last thing that the run said is usually the reason. */
static char *
describe_failure(const Cell *cell)
{
	const Result *result = &cell->result;
	g_autofree char *log = NULL;

	if (result->complete && result->ending == ENDING_TIMEOUT)
		return g_strdup("it ran into the --timeout");
	if (result->complete && result->figures[FIGURE_STATUS] != 0)
		return g_strdup_printf("the command ended with status %.0f",
		                       result->figures[FIGURE_STATUS]);
	if (result->complete)
		return g_strdup("the command made no X connection");
	if (!g_file_get_contents(cell->log, &log, NULL, NULL) || !*g_strstrip(log))
		return g_strdup("the run was killed");
	return g_utf8_make_valid(strrchr(log, '\n') ? strrchr(log, '\n') + 1 : log, -1);
}

Cell *
cell_new(const Experiment *experiment, int repeat, const char *folder)
{
	g_autofree char *link = link_to_string(&experiment->link);
	Cell *cell = g_new(Cell, 1);

	*cell = (Cell){
		.experiment = *experiment,
		.repeat = repeat,
		.name = g_strdup_printf("%s via %s", link, experiment->transport->name),
		.predicted_duration_s = NAN,
		.predicted_settled_s = NAN,
	};
	cell->trace = path_for(cell, folder, ".xcap");
	cell->log = path_for(cell, folder, ".log");
	if (result_load(&cell->result, cell->trace, NULL) && succeeded(&cell->result))
		cell->state = CELL_MEASURED;
	else
		result_init(&cell->result);
	return cell;
}

void
cell_free(Cell *cell)
{
	if (!cell)
		return;
	g_free(cell->name);
	g_free(cell->trace);
	g_free(cell->log);
	g_free(cell->problem);
	g_free(cell);
}

G_NORETURN static void
be_cell(Cell *cell, pid_t parent)
{
	int log_fd = open(cell->log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
	GError *error = NULL;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(log_fd, STDOUT_FILENO);
	dup2(log_fd, STDERR_FILENO);
	_exit(result_measure(&cell->result, &cell->experiment, cell->trace, false, &error)
	              ? EXIT_SUCCESS
	              : cli_failure(error));
}

void
cell_start(Cell *cell)
{
	pid_t self = getpid();

	unlink(cell->trace);
	g_clear_pointer(&cell->problem, g_free);
	cell->started_ns = clock_now_ns();
	cell->had_company = false;
	cell->pid = fork();
	if (cell->pid == 0)
		be_cell(cell, self);
	cell->state = cell->pid > 0 ? CELL_RUNNING : CELL_FAILED;
	if (cell->pid < 0)
		cell->problem = g_strdup_printf("cannot start it: %s", g_strerror(errno));
}

bool
cell_poll(Cell *cell)
{
	if (cell->state != CELL_RUNNING || waitpid(cell->pid, NULL, WNOHANG) == 0)
		return false;
	if (!result_load(&cell->result, cell->trace, NULL) || !cell->result.complete)
		result_init(&cell->result);
	cell->state = succeeded(&cell->result) ? CELL_MEASURED : CELL_FAILED;
	if (cell->state == CELL_FAILED)
		cell->problem = describe_failure(cell);
	return true;
}
