/* The figures of one run. Its trace holds them all: the laboratory's own go in as notes. */
#include "lab/result.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyse/analysis.h"
#include "common/cli.h"
#include "common/emitter.h"
#include "common/output.h"
#include "protocol/trace/writer.h"

#define ENDING_NOTE "ended"
#define PAUSED_NOTE "paused"

const char *const figure_names[FIGURES] = {
	[FIGURE_DURATION] = "duration_s",
	[FIGURE_SETTLED] = "settled_s",
	[FIGURE_NETWORK_DELAY] = "total_network_delay_s",
	[FIGURE_ROUND_TRIPS] = "round_trips",
	[FIGURE_REQUESTS] = "requests",
	[FIGURE_X_BYTES] = "x_bytes",
	[FIGURE_SCREEN] = "screen_s",
	[FIGURE_ACHIEVED_RTT] = "achieved_rtt_s",
	[FIGURE_LINK_BYTES] = "link_bytes",
	[FIGURE_LINK_BYTES_TO_SERVER] = "link_bytes_to_server",
	[FIGURE_LINK_BYTES_TO_CLIENT] = "link_bytes_to_client",
	[FIGURE_LINK_PACKETS] = "link_packets",
	[FIGURE_LOST_PACKETS] = "lost_packets",
	[FIGURE_STATUS] = "status",
};

const char *const ending_names[] = {
	[ENDING_EXIT] = "exit",
	[ENDING_SETTLED] = "settled",
	[ENDING_TIMEOUT] = "timeout",
	[ENDING_INTERRUPTED] = "interrupted",
};

void
result_init(RunResult *result)
{
	*result = (RunResult){ 0 };
	for (int i = 0; i < FIGURES; i++)
		result->figures[i] = NAN;
}

/* Figures are given to the microsecond. */
static double
rounded(double figure)
{
	return round(figure * 1e6) / 1e6;
}

void
result_append_figure(GString *out, double figure)
{
	out_number(out, rounded(figure), "");
}

static void
read_note(void *data, const TraceRecord *record)
{
	RunResult *result = data;

	if (record->kind != TRACE_INFO)
		return;
	result->paused |= g_str_equal(record->info.key, PAUSED_NOTE);
	for (int i = FIGURE_SCREEN; i < FIGURES; i++)
		if (g_str_equal(record->info.key, figure_names[i]))
			result->figures[i] = g_ascii_strtod(record->info.value, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(ending_names); i++) {
		if (g_str_equal(record->info.key, ENDING_NOTE) &&
		    g_str_equal(record->info.value, ending_names[i])) {
			result->ending = i;
			result->complete = true;
		}
	}
}

/* That nothing was seen in part of a run says nothing about the whole. */
static void
take_as_lower_bounds(RunResult *result)
{
	result->lower_bounds = true;
	for (int i = FIGURE_NETWORK_DELAY; i <= FIGURE_X_BYTES; i++)
		result->figures[i] = result->figures[i] ?: NAN;
}

bool
result_load(RunResult *result, const char *path, GError **error)
{
	AnalysisOptions options = { .observer = { .record = read_note, .data = result } };
	g_autoptr(Input) input = input_open((const char *[]){ path, NULL }, false, error);
	double *figures = result->figures;

	result_init(result);

	g_autoptr(Report) report = input ? analysis_run(input, &options, error) : NULL;

	if (!report)
		return false;
	result->origin_ns = report->origin_ns;
	g_strlcpy(result->program, report->program ?: "", sizeof(result->program));
	figures[FIGURE_ROUND_TRIPS] = report->round_trips.value;
	figures[FIGURE_REQUESTS] = report->requests.value;
	figures[FIGURE_X_BYTES] = report->all.directions[TRACE_TO_SERVER].bytes +
	                          report->all.directions[TRACE_TO_CLIENT].bytes;
	if (report->connections->len > 0) {
		figures[FIGURE_DURATION] = report->duration_s;
		figures[FIGURE_SETTLED] = report->milestones_s[MILESTONE_SETTLED];
		figures[FIGURE_NETWORK_DELAY] = report->all.total_network_delay_s.value;
	}
	if (result->paused || report->waits != CERTAINTY_EXACT)
		take_as_lower_bounds(result);
	return true;
}

static void
take_outcome(RunResult *result, const RunOutcome *outcome, const Link *link)
{
	const EmulatorCounts *there = &outcome->emulator.to_desk,
			     *back = &outcome->emulator.to_host;
	double *figures = result->figures;

	result->complete = true;
	result->ending = outcome->ending;
	result->paused = outcome->paused;
	if (outcome->paused)
		take_as_lower_bounds(result);
	/* It counts from the first X packet, which a pause may have hidden. */
	else if (outcome->screen_changed_ns && !isnan(figures[FIGURE_DURATION]))
		figures[FIGURE_SCREEN] = (outcome->screen_changed_ns - result->origin_ns) / 1e9;
	figures[FIGURE_ACHIEVED_RTT] = emulator_achieved_rtt_s(&outcome->emulator, link);
	figures[FIGURE_LINK_BYTES] = there->bytes + back->bytes;
	figures[FIGURE_LINK_BYTES_TO_SERVER] = there->bytes;
	figures[FIGURE_LINK_BYTES_TO_CLIENT] = back->bytes;
	figures[FIGURE_LINK_PACKETS] = there->packets + back->packets;
	figures[FIGURE_LOST_PACKETS] = there->lost + back->lost;
	figures[FIGURE_STATUS] = outcome->status;
}

/* Readers take traces joined end to end, so the notes are a small trace of their own. */
static bool
append_notes(const RunResult *result, const char *path, GError **error)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd < 0)
		return fail(error, "%s: %s", path, g_strerror(errno));

	g_autoptr(TraceWriter) writer = trace_writer_new(fd, path);
	g_autoptr(GString) value = g_string_new(NULL);

	for (int i = FIGURE_SCREEN; i < FIGURES; i++) {
		result_append_figure(g_string_truncate(value, 0), result->figures[i]);
		if (value->len > 0)
			trace_writer_info(writer, figure_names[i], value->str);
	}
	if (result->paused)
		trace_writer_info(writer, PAUSED_NOTE, "yes");
	trace_writer_info(writer, ENDING_NOTE, ending_names[result->ending]);
	return trace_writer_finish(writer, error);
}

/* xcap writes to `target`, with `stdout_fd`, and the trace can then be read at `path`. */
static bool
measure(RunResult *result, const Experiment *experiment, const char *target, int stdout_fd,
        const char *path, GError **error)
{
	struct stat before = { 0 }, after;
	RunOutcome outcome;

	stat(path, &before);
	if (!experiment_run(experiment, target, stdout_fd, &outcome, error))
		return false;
	if (stat(path, &after) < 0 || after.st_size == 0 ||
	    (after.st_ino == before.st_ino && after.st_size == before.st_size))
		return fail(error, "xcap ended with status %d, and left no trace", outcome.status);
	if (!result_load(result, path, error))
		return false;
	take_outcome(result, &outcome, &experiment->link);
	return append_notes(result, path, error);
}

/* A stream cannot be read back, so the trace is kept in memory until the run ends. */
static bool
measure_to_stream(RunResult *result, const Experiment *experiment, const char *path, GError **error)
{
	int fd = output_open(path, error);

	if (fd < 0)
		return false;

	int spool_fd = memfd_create("trace", MFD_CLOEXEC);
	g_autofree char *spool = g_strdup_printf("/proc/self/fd/%d", spool_fd);
	g_autoptr(GMappedFile) trace = measure(result, experiment, "-", spool_fd, spool, error)
	                                       ? g_mapped_file_new(spool, FALSE, error)
	                                       : NULL;

	close(spool_fd);
	if (!trace) {
		close(fd);
		return false;
	}
	return output_finish(fd, path, g_mapped_file_get_contents(trace),
	                     g_mapped_file_get_length(trace), error);
}

bool
result_measure(RunResult *result, const Experiment *experiment, const char *path, bool keep_stdout,
               GError **error)
{
	struct stat file;

	if (g_str_equal(path, "-") || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
		return measure_to_stream(result, experiment, path, error);
	return measure(result, experiment, path, keep_stdout ? STDERR_FILENO : STDOUT_FILENO, path,
	               error);
}

bool
result_link_was_on_time(const RunResult *result, const Link *link)
{
	double asked_s = link->rtt_ns / 1e9;

	return !(result->figures[FIGURE_ACHIEVED_RTT] - asked_s > MAX(0.02 * asked_s, 0.2e-3));
}

QuantityText
result_figure_text(RunFigure figure, double value)
{
	if (isnan(value))
		return (QuantityText){ "n/a" };
	if (g_str_has_suffix(figure_names[figure], "_s"))
		return quantity_time(value);
	return strstr(figure_names[figure], "bytes") ? quantity_bytes(value)
	                                             : quantity_count(value);
}

static void
append_figure(GString *out, const char *label, const RunResult *result, RunFigure figure)
{
	double value = result->figures[figure];
	bool at_least = result->lower_bounds && !isnan(value) && figure >= FIGURE_NETWORK_DELAY &&
	                figure <= FIGURE_X_BYTES;

	g_string_append_printf(out, "%s%s%s", label, at_least ? "at least " : "",
	                       result_figure_text(figure, value).text);
}

char *
result_to_text(const RunResult *result, const Experiment *experiment)
{
	const double *figures = result->figures;
	g_autofree char *link = link_to_string(&experiment->link);
	GString *out = g_string_new(NULL);

	g_string_append_printf(out, "Link         %s, via %s, %s", link,
	                       experiment->transport->name, experiment->congestion);
	if (!isnan(figures[FIGURE_ACHIEVED_RTT]))
		g_string_append_printf(out, "; achieved %.2f ms",
		                       figures[FIGURE_ACHIEVED_RTT] * 1e3);
	g_string_append_printf(out, "\nEnded        %s", ending_names[result->ending]);
	if (result->ending == ENDING_EXIT)
		g_string_append_printf(out, ", with status %.0f", figures[FIGURE_STATUS]);
	append_figure(out, "\nScreen       ", result, FIGURE_SCREEN);
	append_figure(out, "\nSettled      ", result, FIGURE_SETTLED);
	append_figure(out, "\nDuration     ", result, FIGURE_DURATION);
	append_figure(out, "\nX traffic    ", result, FIGURE_X_BYTES);
	append_figure(out, "; requests: ", result, FIGURE_REQUESTS);
	append_figure(out, "; round trips: ", result, FIGURE_ROUND_TRIPS);
	append_figure(out, "\nOn the link  ", result, FIGURE_LINK_BYTES);
	append_figure(out, "; packets: ", result, FIGURE_LINK_PACKETS);
	append_figure(out, "; lost: ", result, FIGURE_LOST_PACKETS);
	return g_string_free(g_string_append_c(out, '\n'), FALSE);
}

char *
result_to_json(const RunResult *result, const Experiment *experiment)
{
	g_autofree char *link = link_to_string(&experiment->link);
	Emitter json = emitter_new(g_string_new(NULL), 1);

	emit_open(&json, NULL, '{');
	emit_text(&json, "link", link);
	emit_text(&json, "via", experiment->transport->name);
	emit_text(&json, "congestion", experiment->congestion);
	emit_text(&json, ENDING_NOTE, ending_names[result->ending]);
	for (int i = 0; i < FIGURES; i++)
		emit_number(&json, figure_names[i], rounded(result->figures[i]));
	emit_flag(&json, "lower_bounds", result->lower_bounds);
	emit_close(&json, '}');
	return g_string_free(json.out, FALSE);
}
