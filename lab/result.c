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
#include "common/text.h"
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
	[ENDING_EXIT] = "exit",       [ENDING_SETTLED] = "settled",
	[ENDING_TIMEOUT] = "timeout", [ENDING_INTERRUPTED] = "interrupted",
	[ENDING_DRIVEN] = "driven",
};

void
result_init(RunResult *result)
{
	*result = (RunResult){ 0 };
	for (int i = 0; i < FIGURES; i++)
		result->figures[i] = NAN;
}

void
result_clear(RunResult *result)
{
	for (unsigned i = 0; result_action(result, i); i++)
		g_free(result_action(result, i)->mark);
	g_clear_pointer(&result->actions, g_array_unref);
	result_init(result);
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

/* The note of an action holds the members of ScreenAction, as numbers. */
static void
read_action(RunResult *result, const char *note)
{
	char *at;
	ScreenAction action = { .input = strtoul(note, &at, 10) % ACTION_INPUTS };

	action.press_ns = g_ascii_strtoll(at, &at, 10);
	action.first_paint_s = g_ascii_strtod(at, &at);
	action.done_s = g_ascii_strtod(at, &at);
	action.overlaps = strtol(at, NULL, 10);
	result->actions = result->actions ?: g_array_new(FALSE, FALSE, sizeof(RunAction));
	g_array_append_vals(result->actions, &(RunAction){ action, NULL }, 1);
}

static void
write_action(TraceWriter *writer, unsigned index, const ScreenAction *action)
{
	char first[G_ASCII_DTOSTR_BUF_SIZE], done[G_ASCII_DTOSTR_BUF_SIZE];
	g_autofree char *key = g_strdup_printf(TRACE_INFO_SCREEN_ACTION "%u", index + 1);
	g_autofree char *note = g_strdup_printf(
		"%u %" G_GINT64_FORMAT " %s %s %d", action->input, action->press_ns,
		g_ascii_formatd(first, sizeof(first), "%.3f", action->first_paint_s),
		g_ascii_formatd(done, sizeof(done), "%.3f", action->done_s), action->overlaps);

	trace_writer_info(writer, key, note);
}

static double
begin_s(const RunResult *result, const RunAction *action)
{
	return (action->screen.press_ns - result->origin_ns) / 1e9;
}

static void
name_actions(RunResult *result, const GArray *marks)
{
	const ReportMark *first = (const ReportMark *)marks->data, *mark = first;
	RunAction *action;

	for (unsigned i = 0; (action = result_action(result, i)); i++) {
		/* The server's times are rounded down to a millisecond. */
		while (mark < first + marks->len && mark->time_s <= begin_s(result, action) + 1e-3)
			mark++;
		action->mark = mark > first ? g_strdup(mark[-1].name) : NULL;
	}
}

static void
read_note(void *data, const TraceRecord *record)
{
	RunResult *result = data;

	if (record->kind != TRACE_INFO)
		return;
	if (g_str_has_prefix(record->info.key, TRACE_INFO_SCREEN_ACTION))
		read_action(result, record->info.value);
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

Report *
result_analyse(const char *path, const AnalysisOptions *options, GError **error)
{
	g_autoptr(Input) input = input_open((const char *[]){ path, NULL }, false, error);

	return input ? analysis_run(input, options, error) : NULL;
}

bool
result_load(RunResult *result, const char *path, GError **error)
{
	AnalysisOptions options = { .observer = { .record = read_note, .data = result } };
	double *figures = result->figures;

	result_init(result);

	g_autoptr(Report) report = result_analyse(path, &options, error);

	if (!report)
		return false;
	result->origin_ns = report->origin_ns;
	name_actions(result, report->marks);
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
write_figure(TraceWriter *writer, RunFigure figure, double value)
{
	g_autoptr(GString) text = g_string_new(NULL);

	result_append_figure(text, value);
	if (text->len > 0)
		trace_writer_info(writer, figure_names[figure], text->str);
}

static void
write_outcome(TraceWriter *writer, const RunOutcome *outcome, const Link *link)
{
	const EmulatorCounts *there = &outcome->emulator.to_desk,
			     *back = &outcome->emulator.to_host;

	write_figure(writer, FIGURE_ACHIEVED_RTT,
	             emulator_achieved_rtt_s(&outcome->emulator, link));
	write_figure(writer, FIGURE_LINK_BYTES, there->bytes + back->bytes);
	write_figure(writer, FIGURE_LINK_BYTES_TO_SERVER, there->bytes);
	write_figure(writer, FIGURE_LINK_BYTES_TO_CLIENT, back->bytes);
	write_figure(writer, FIGURE_LINK_PACKETS, there->packets + back->packets);
	write_figure(writer, FIGURE_LOST_PACKETS, there->lost + back->lost);
	write_figure(writer, FIGURE_STATUS, outcome->status);
	if (outcome->paused)
		trace_writer_info(writer, PAUSED_NOTE, "yes");
	trace_writer_info(writer, ENDING_NOTE, ending_names[outcome->ending]);
	for (unsigned i = 0; i < MIN(outcome->n_actions, MOST_SCREEN_ACTIONS); i++)
		write_action(writer, i, &outcome->actions[i]);
}

/* Readers take traces joined end to end, so notes are added as a small trace of their own. */
static TraceWriter *
open_notes(const char *path, GError **error)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd >= 0)
		return trace_writer_new(fd, path);
	fail(error, "%s: %s", path, g_strerror(errno));
	return NULL;
}

/* It counts from the first X packet, which only the trace shows, and a pause may have hidden. */
static bool
add_screen_time(RunResult *result, int64_t changed_ns, const char *path, GError **error)
{
	if (result->paused || !changed_ns || isnan(result->figures[FIGURE_DURATION]))
		return true;

	g_autoptr(TraceWriter) notes = open_notes(path, error);

	if (!notes)
		return false;
	result->figures[FIGURE_SCREEN] = (changed_ns - result->origin_ns) / 1e9;
	write_figure(notes, FIGURE_SCREEN, result->figures[FIGURE_SCREEN]);
	return trace_writer_finish(notes, error);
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
	if (outcome.n_actions > MOST_SCREEN_ACTIONS)
		cli_say("only the first %d presses are timed on the screen", MOST_SCREEN_ACTIONS);

	/* The analysis needs the ending, to know that the last pause left nothing out. */
	g_autoptr(TraceWriter) notes = open_notes(path, error);

	if (!notes)
		return false;
	write_outcome(notes, &outcome, &experiment->link);
	return trace_writer_finish(notes, error) && result_load(result, path, error) &&
	       add_screen_time(result, outcome.screen_changed_ns, path, error);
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
	return output_close(fd, path,
	                    output_write_all(fd, g_mapped_file_get_contents(trace),
	                                     g_mapped_file_get_length(trace)),
	                    error);
}

bool
result_measure(RunResult *result, const Experiment *experiment, const char *path, bool keep_stdout,
               GError **error)
{
	struct stat file;

	result_init(result);
	if (g_str_equal(path, "-") || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
		return measure_to_stream(result, experiment, path, error);
	return measure(result, experiment, path, keep_stdout ? STDERR_FILENO : STDOUT_FILENO, path,
	               error);
}

unsigned
result_step_end(const RunResult *result, unsigned first)
{
	const RunAction *action = result_action(result, first), *next;
	ActionInput input = action->screen.input;
	unsigned end = first + 1;

	while ((next = result_action(result, end)) && !g_strcmp0(next->mark, action->mark) &&
	       (action->mark ||
	        (next->screen.input == input && (input == ACTION_KEY || input == ACTION_SCROLL))))
		end++;
	return end;
}

char *
result_step_name(const RunResult *result, unsigned first)
{
	const RunAction *action = result_action(result, first);
	unsigned count = result_step_end(result, first) - first;
	g_autofree char *name =
		text_printable(action->mark ?: action_input_names[action->screen.input], -1);

	return count > 1 ? g_strdup_printf("%s, slowest of %u", name, count)
	                 : g_steal_pointer(&name);
}

unsigned
result_step_slowest(const RunResult *result, unsigned first)
{
	unsigned slowest = first;

	for (unsigned i = first, end = result_step_end(result, first); i < end; i++)
		if (result_action(result, i)->screen.done_s >
		    fmax(result_action(result, slowest)->screen.done_s, -1))
			slowest = i;
	return slowest;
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

static void
append_steps(GString *out, const RunResult *result)
{
	for (unsigned i = 0; result_action(result, i); i = result_step_end(result, i)) {
		const ScreenAction *action =
			&result_action(result, result_step_slowest(result, i))->screen;
		g_autofree char *name = result_step_name(result, i);

		g_string_append_printf(out, "\n%-13s%s: ", i ? "" : "Actions", name);
		if (isnan(action->done_s))
			g_string_append(out,
			                action->overlaps
			                        ? "n/a, since presses overlap; pause between them"
			                        : "no change on screen");
		else
			g_string_append_printf(out, "%s; first change after %s",
			                       quantity_time(action->done_s).text,
			                       quantity_time(action->first_paint_s).text);
	}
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
	append_steps(out, result);
	return g_string_free(g_string_append_c(out, '\n'), FALSE);
}

char *
result_to_json(const RunResult *result, const Experiment *experiment)
{
	g_autofree char *link = link_to_string(&experiment->link);
	Emitter json = emitter_new(g_string_new(NULL), 2);

	emit_open(&json, NULL, '{');
	emit_text(&json, "link", link);
	emit_text(&json, "via", experiment->transport->name);
	emit_text(&json, "congestion", experiment->congestion);
	emit_text(&json, ENDING_NOTE, ending_names[result->ending]);
	for (int i = 0; i < FIGURES; i++)
		emit_number(&json, figure_names[i], rounded(result->figures[i]));
	emit_flag(&json, "lower_bounds", result->lower_bounds);
	emit_open(&json, "actions", '[');
	for (unsigned i = 0; result_action(result, i); i++) {
		const RunAction *action = result_action(result, i);

		emit_open(&json, NULL, '{');
		emit_number(&json, "begin_s", rounded(begin_s(result, action)));
		emit_text(&json, "input", action_input_names[action->screen.input]);
		emit_text(&json, "mark", action->mark);
		emit_number(&json, "first_paint_s", rounded(action->screen.first_paint_s));
		emit_number(&json, "done_s", rounded(action->screen.done_s));
		emit_flag(&json, "overlaps", action->screen.overlaps);
		emit_close(&json, '}');
	}
	emit_close(&json, ']');
	emit_close(&json, '}');
	return g_string_free(json.out, FALSE);
}
