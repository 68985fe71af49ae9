/* The figures of one run. Its trace holds them all: the laboratory's own go in as notes. */
#include "lab/result.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyse/analysis.h"
#include "common/cli.h"
#include "common/output.h"
#include "common/quantity.h"
#include "common/text.h"
#include "protocol/trace/writer.h"

#define ENDING_NOTE "ended"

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
result_init(Result *result)
{
	*result = (Result){ 0 };
	for (int i = 0; i < FIGURES; i++)
		result->figures[i] = NAN;
}

void
result_append_figure(GString *out, double figure, const char *unknown)
{
	if (isnan(figure))
		g_string_append(out, unknown);
	else
		g_string_append_printf(out, "%.15g", round(figure * 1e6) / 1e6);
}

static void
read_note(void *data, const TraceRecord *record)
{
	Result *result = data;

	if (record->kind != TRACE_INFO)
		return;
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

static bool
analyse(Result *result, const char *path, int64_t *origin_ns, GError **error)
{
	AnalysisOptions options = { .observer = { .record = read_note, .data = result } };
	g_autoptr(Input) input = input_open((const char *[]){ path, NULL }, false, error);
	double *figures = result->figures;

	result_init(result);

	g_autoptr(Report) report = input ? analysis_run(input, &options, error) : NULL;

	if (!report)
		return false;
	*origin_ns = report->origin_ns;
	g_strlcpy(result->program, report->program ?: "", sizeof(result->program));
	figures[FIGURE_ROUND_TRIPS] = report->round_trips;
	figures[FIGURE_REQUESTS] = report->requests;
	figures[FIGURE_X_BYTES] = report->all.directions[TRACE_TO_SERVER].bytes +
	                          report->all.directions[TRACE_TO_CLIENT].bytes;
	if (report->connections->len > 0) {
		figures[FIGURE_DURATION] = report->duration_s;
		figures[FIGURE_SETTLED] = report->milestones_s[MILESTONE_SETTLED];
		figures[FIGURE_NETWORK_DELAY] = report->all.total_network_delay_s;
	}
	return true;
}

bool
result_load(Result *result, const char *path, GError **error)
{
	int64_t origin_ns;

	return analyse(result, path, &origin_ns, error);
}

static void
take_outcome(Result *result, const Outcome *outcome, const Link *link, int64_t origin_ns)
{
	const WireCounts *there = &outcome->wire.to_desk, *back = &outcome->wire.to_host;
	double *figures = result->figures;

	result->complete = true;
	result->ending = outcome->ending;
	if (outcome->screen_changed_ns && !isnan(figures[FIGURE_DURATION]))
		figures[FIGURE_SCREEN] = (outcome->screen_changed_ns - origin_ns) / 1e9;
	figures[FIGURE_ACHIEVED_RTT] = wire_achieved_rtt_s(&outcome->wire, link);
	figures[FIGURE_LINK_BYTES] = there->bytes + back->bytes;
	figures[FIGURE_LINK_BYTES_TO_SERVER] = there->bytes;
	figures[FIGURE_LINK_BYTES_TO_CLIENT] = back->bytes;
	figures[FIGURE_LINK_PACKETS] = there->packets + back->packets;
	figures[FIGURE_LOST_PACKETS] = there->lost + back->lost;
	figures[FIGURE_STATUS] = outcome->status;
}

/* Readers take traces joined end to end, so the notes are a small trace of their own. */
static bool
append_notes(const Result *result, const char *path, GError **error)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd < 0)
		return fail(error, "%s: %s", path, g_strerror(errno));

	g_autoptr(TraceWriter) writer = trace_writer_new(fd, path);
	g_autoptr(GString) value = g_string_new(NULL);

	for (int i = FIGURE_SCREEN; i < FIGURES; i++) {
		result_append_figure(g_string_truncate(value, 0), result->figures[i], "");
		if (value->len > 0)
			trace_writer_info(writer, figure_names[i], value->str);
	}
	trace_writer_info(writer, ENDING_NOTE, ending_names[result->ending]);
	return trace_writer_finish(writer, error);
}

/* xcap writes to `target`, with `stdout_fd`, and the trace can then be read at `path`. */
static bool
measure(Result *result, const Experiment *experiment, const char *target, int stdout_fd,
        const char *path, GError **error)
{
	struct stat before = { 0 }, after;
	Outcome outcome;
	int64_t origin_ns;

	stat(path, &before);
	if (!experiment_run(experiment, target, stdout_fd, &outcome, error))
		return false;
	if (stat(path, &after) < 0 || after.st_size == 0 ||
	    (after.st_ino == before.st_ino && after.st_size == before.st_size))
		return fail(error, "xcap ended with status %d, and left no trace", outcome.status);
	if (!analyse(result, path, &origin_ns, error))
		return false;
	take_outcome(result, &outcome, &experiment->link, origin_ns);
	return append_notes(result, path, error);
}

/* A stream cannot be read back, so the trace waits in memory. */
static bool
measure_to_stream(Result *result, const Experiment *experiment, const char *path, GError **error)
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
result_measure(Result *result, const Experiment *experiment, const char *path, bool keep_stdout,
               GError **error)
{
	struct stat file;

	if (g_str_equal(path, "-") || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
		return measure_to_stream(result, experiment, path, error);
	return measure(result, experiment, path, keep_stdout ? STDERR_FILENO : STDOUT_FILENO, path,
	               error);
}

bool
result_was_punctual(const Result *result, const Link *link)
{
	double asked_s = link->rtt_ns / 1e9;

	return !(result->figures[FIGURE_ACHIEVED_RTT] - asked_s > MAX(0.02 * asked_s, 0.2e-3));
}

static QuantityText
time_or_unknown(double seconds)
{
	return isnan(seconds) ? (QuantityText){ "n/a" } : quantity_time(seconds);
}

char *
result_to_text(const Result *result, const Experiment *experiment)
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
	g_string_append_printf(out, "\nScreen       %s\nSettled      %s\nDuration     %s\n",
	                       time_or_unknown(figures[FIGURE_SCREEN]).text,
	                       time_or_unknown(figures[FIGURE_SETTLED]).text,
	                       time_or_unknown(figures[FIGURE_DURATION]).text);
	g_string_append_printf(out, "X traffic    %s; requests: %s; round trips: %s\n",
	                       quantity_bytes(figures[FIGURE_X_BYTES]).text,
	                       quantity_count(figures[FIGURE_REQUESTS]).text,
	                       quantity_count(figures[FIGURE_ROUND_TRIPS]).text);
	g_string_append_printf(out, "On the link  %s; packets: %s; lost: %s\n",
	                       quantity_bytes(figures[FIGURE_LINK_BYTES]).text,
	                       quantity_count(figures[FIGURE_LINK_PACKETS]).text,
	                       quantity_count(figures[FIGURE_LOST_PACKETS]).text);
	return g_string_free(out, FALSE);
}

char *
result_to_json(const Result *result, const Experiment *experiment)
{
	g_autofree char *link = link_to_string(&experiment->link);
	const char *const words[][2] = {
		{ "link", link },
		{ "via", experiment->transport->name },
		{ "congestion", experiment->congestion },
		{ ENDING_NOTE, ending_names[result->ending] },
	};
	GString *out = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		g_string_append_printf(out, "%s\n  \"%s\": ", i ? "," : "{", words[i][0]);
		text_append_json(out, words[i][1]);
	}
	for (int i = 0; i < FIGURES; i++) {
		g_string_append_printf(out, ",\n  \"%s\": ", figure_names[i]);
		result_append_figure(out, result->figures[i], "null");
	}
	g_string_append(out, "\n}\n");
	return g_string_free(out, FALSE);
}
