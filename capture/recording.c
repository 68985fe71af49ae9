/* One run of xcap: the trace files, the recorder and the closing summary. */
#include "capture/recording.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/privileges.h"
#include "common/cli.h"
#include "common/output.h"
#include "common/quantity.h"
#include "common/switches.h"

static bool
is_stdout(const char *path)
{
	return g_strcmp0(path, "-") == 0 || g_strcmp0(path, "/dev/stdout") == 0;
}

static const char *
label(const Recording *recording)
{
	return is_stdout(recording->options->output) ? "standard output" : recording->files.path;
}

static const char *
print_label(const CaptureOptions *options)
{
	return is_stdout(options->print.path) ? "standard output" : options->print.path;
}

static int
open_next_file(Recording *recording, GError **error)
{
	const CaptureOptions *options = recording->options;
	int fd = trace_files_open_next(&recording->files, options, error);

	recording->opened_us = g_get_monotonic_time();
	if (fd >= 0 && !is_stdout(options->output))
		privileges_hand_over(fd);
	return fd;
}

static void
write_infos(Recording *recording, const char *source)
{
	const CaptureOptions *options = recording->options;

	trace_writer_info(recording->writer, TRACE_INFO_SOURCE, source);
	if (options->stacks)
		trace_writer_info(recording->writer, TRACE_INFO_STACKS, "yes");
	if (options->command) {
		g_autofree char *program = g_path_get_basename(options->command[0]);
		g_auto(GStrv) environment = g_get_environ();
		g_autofree char *in_use =
			switches_names(switches_in_use(environment, options->command), ",");

		trace_writer_info(recording->writer, TRACE_INFO_PROGRAM, program);
		if (*in_use)
			trace_writer_info(recording->writer, SWITCHES_NOTE, in_use);
	}
	for (char **note = options->notes; note && *note; note++) {
		g_auto(GStrv) halves = g_strsplit(*note, "=", 2);

		trace_writer_info(recording->writer, halves[0], halves[1]);
	}
}

/* Root may be at work in another user's folders, which are closed to it without a capability. */
static bool
drop_privileges(const CaptureOptions *options, GError **error)
{
	bool root = privileges_are_roots_own();
	g_autofree char *folder =
		options_rotate(options) ? g_path_get_dirname(options->output) : NULL;
	g_autofree char *program =
		root && options->command ? g_find_program_in_path(options->command[0]) : NULL;
	g_autofree char *helpers = root && options->stacks ? cli_sibling(".") : NULL;
	const PathNeed needs[] = { { folder, W_OK | X_OK }, { program, X_OK }, { helpers, X_OK } };

	/* Root's relay has only what root's programs have, and may need it for their cookie. Root
	 * that has attached to a program becomes that program's user. */
	return options->captures || (root && !options->interface) ||
	       (options->pid && geteuid() == 0) ||
	       privileges_drop(needs, G_N_ELEMENTS(needs), error);
}

static bool
spool_if_piped(const CaptureOptions *options, Spool **spool, int *fd, GError **error)
{
	struct stat status;

	if (options->captures || fstat(*fd, &status) < 0 ||
	    !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(*fd)))
		return true;
	*spool = spool_new(fd, error);
	return *spool != NULL;
}

/* Leaves `*fd` at -1 if nothing is to be printed. */
static bool
open_print_file(const char *path, int *fd, GError **error)
{
	if (!path)
		return true;
	*fd = output_open(path, error);
	if (*fd >= 0 && !is_stdout(path))
		privileges_hand_over(*fd);
	return *fd >= 0;
}

/* Takes `fd`. */
static bool
start(Recording *recording, int fd, const char *source, GError **error)
{
	const CaptureOptions *options = recording->options;
	int print_fd = -1;

	/* In this order, because a thread would keep its capabilities. */
	if (!open_print_file(options->print.path, &print_fd, error) ||
	    !drop_privileges(options, error) ||
	    !spool_if_piped(options, &recording->spool, &fd, error) ||
	    !spool_if_piped(options, &recording->print_spool, &print_fd, error)) {
		close(fd);
		if (print_fd >= 0)
			close(print_fd);
		return false;
	}
	/* What a command prints must not land among what we write. */
	if (options->command && (is_stdout(options->output) || is_stdout(options->print.path)))
		dup2(STDERR_FILENO, STDOUT_FILENO);
	recording->writer = trace_writer_new(fd, label(recording));
	recording->recorder = recorder_new(recording->writer);
	if (print_fd >= 0)
		recording->printer = printer_new(&options->print, print_fd, print_label(options),
		                                 recording->recorder);
	write_infos(recording, source);
	if (options->print_alone)
		recorder_discard_trace(recording->recorder);
	if (options->keep_names)
		recorder_keep_all_names(recording->recorder);
	if (options->command)
		recording->watch =
			command_watch_new(recording->recorder, &recording->clock, options, error);
	return !options->command || recording->watch;
}

/* Takes back a trace in which nothing could be recorded. */
static void
withdraw(const Recording *recording)
{
	if (!is_stdout(recording->options->output))
		trace_files_withdraw(&recording->files);
}

Recording *
recording_new(const CaptureOptions *options, const char *source, GError **error)
{
	g_autoptr(Recording) recording = g_new0(Recording, 1);
	int fd;

	recording->options = options;
	recording->dropped = -1;
	if (!options->interface)
		recording->clock = live_clock_steady();
	fd = open_next_file(recording, error);
	if (fd < 0)
		return NULL;
	if (!start(recording, fd, source, error)) {
		withdraw(recording);
		return NULL;
	}
	return g_steal_pointer(&recording);
}

void
recording_free(Recording *recording)
{
	if (!recording)
		return;
	g_clear_pointer(&recording->watch, command_watch_free);
	g_clear_pointer(&recording->recorder, recorder_free);
	g_clear_pointer(&recording->writer, trace_writer_free);
	g_clear_pointer(&recording->spool, spool_finish);
	g_clear_pointer(&recording->printer, printer_finish);
	g_clear_pointer(&recording->print_spool, spool_finish);
	trace_files_clear(&recording->files);
	g_free(recording);
}

void
recording_add_dropped(Recording *recording, uint64_t count)
{
	if (count || recording->dropped < 0)
		trace_writer_caveat(recording->writer, TRACE_CAVEAT_DROPPED, count);
	recording->dropped = MAX(recording->dropped, 0) + count;
}

/* The reader of a pipe may leave, as the live view does for q. That ends the recording in silence,
 * as it would any filter; but a command goes on, and the user should know that it is unrecorded. */
static void
notice_lost_reader(Recording *recording)
{
	if (recording->failed || !recording->spool || !spool_reader_has_gone(recording->spool))
		return;
	if (recording->options->command)
		cli_say("nothing reads %s any more, so the rest of %s is not recorded",
		        label(recording), recording->options->command[0]);
	recording->failed = true;
}

void
recording_fail(Recording *recording, const GError *error)
{
	notice_lost_reader(recording);
	if (!recording->failed)
		cli_say("%s", error->message);
	recording->failed = true;
}

bool
recording_is_over(const Recording *recording)
{
	return recording->options->print_alone ? printer_failed(recording->printer)
	                                       : trace_writer_failed(recording->writer);
}

void
recording_rotate(Recording *recording)
{
	const CaptureOptions *options = recording->options;
	g_autoptr(GError) error = NULL;
	bool full = options->rotate_bytes &&
	            trace_writer_size(recording->writer) >= options->rotate_bytes;
	bool old = options->rotate_ns &&
	           (g_get_monotonic_time() - recording->opened_us) * 1000 >= options->rotate_ns;
	int fd;

	if (recording->failed || (!full && !old))
		return;
	if (recording->watch)
		command_watch_write_stacks(recording->watch);
	fd = open_next_file(recording, &error);
	if (fd < 0 || !trace_writer_rotate(recording->writer, fd, label(recording), &error))
		recording_fail(recording, error);
	else if (recording->dropped >= 0)
		trace_writer_caveat(recording->writer, TRACE_CAVEAT_DROPPED, 0);
	trace_files_prune(&recording->files, options->keep);
}

void
recording_flush(Recording *recording)
{
	g_autoptr(GError) error = NULL;

	notice_lost_reader(recording);
	if (!trace_writer_flush(recording->writer, &error))
		recording_fail(recording, error);
	if (recording->printer)
		printer_flush(recording->printer);
	recording->failed |= recording_is_over(recording);
}

static void
append_count(GString *text, uint64_t count, const char *noun)
{
	g_string_append_printf(text, "%s%s %s%s", text->len ? ", " : "", quantity_count(count).text,
	                       noun, count == 1 ? "" : "s");
}

char *
recording_describe(const Recording *recording)
{
	const RecorderTotals *totals = recorder_totals(recording->recorder);
	GString *text = g_string_new(NULL);

	append_count(text, totals->connections, "connection");
	append_count(text, totals->messages, "message");
	if (recording->options->interface || recording->options->captures)
		append_count(text, totals->packets, "packet");
	if (recording->dropped >= 0)
		g_string_append_printf(text, ", %s dropped",
		                       quantity_count(recording->dropped).text);
	if (totals->undecoded_bytes)
		g_string_append_printf(text, ", %s undecoded",
		                       quantity_bytes((double)totals->undecoded_bytes).text);
	return g_string_free(text, false);
}

static void
say_no_traffic(const CaptureOptions *options)
{
	const char *display = g_getenv("DISPLAY") ?: "";

	if (!options->command ||
	    !g_regex_match_simple("^(?!unix[:/])[^/:].*:", display, G_REGEX_RAW, 0))
		cli_say("no X traffic was found. A display such as :0 is a Unix socket, which a "
		        "sniffer cannot see; record such a program with: xcap -- COMMAND");
	else if (!options->quiet)
		cli_say("no X traffic was found on %s, with DISPLAY=%s", options->interface,
		        display);
}

static void
print_summary(const Recording *recording)
{
	const CaptureOptions *options = recording->options;
	g_autofree char *description = recording_describe(recording);
	unsigned n_files = recording->files.n_opened;

	if (!options->quiet && n_files > 1)
		cli_say("wrote %u files, up to %s: %s", n_files, recording->files.path,
		        description);
	else if (!options->quiet)
		cli_say("wrote %s: %s",
		        options->print_alone ? print_label(options) : label(recording),
		        description);
	if (options->interface && recording->dropped > 0)
		cli_say("the kernel dropped %s packets; try a larger --buffer, or a --filter",
		        quantity_count(recording->dropped).text);
	if (!options->quiet && recording->files.kept &&
	    !recorder_totals(recording->recorder)->messages)
		cli_say("the earlier trace is kept as %s.old", recording->files.path);
	if (recording->watch)
		command_watch_explain(recording->watch);
	if (recorder_totals(recording->recorder)->unanswered)
		cli_say("a program tried to connect, but the display never answered; check "
		        "DISPLAY, and any firewall on the way");
	/* The relay gives reasons of its own. */
	else if (!recorder_totals(recording->recorder)->connections &&
	         (options->interface || options->captures))
		say_no_traffic(options);
}

static bool
finish_trace(Recording *recording, GError **error)
{
	bool finished = trace_writer_finish(recording->writer, error);

	notice_lost_reader(recording);

	int failure = recording->spool ? spool_finish(g_steal_pointer(&recording->spool)) : 0;

	return finished && (!failure || fail(error, "cannot write %s: %s", label(recording),
	                                     g_strerror(failure)));
}

static bool
finish_printing(Recording *recording)
{
	bool finished = !recording->printer || printer_finish(g_steal_pointer(&recording->printer));

	return (!recording->print_spool ||
	        !spool_finish(g_steal_pointer(&recording->print_spool))) &&
	       finished;
}

int
recording_finish(Recording *recording, int status)
{
	g_autoptr(GError) error = NULL;

	if (recording->watch)
		command_watch_write_stacks(recording->watch);
	if (!finish_trace(recording, &error))
		recording_fail(recording, error);
	if (recording->failed && !recorder_totals(recording->recorder)->connections)
		withdraw(recording);
	trace_files_prune(&recording->files, recording->options->keep);
	if (!finish_printing(recording) || recording->failed)
		return status ? status : EXIT_FAILURE;
	print_summary(recording);
	return status;
}
