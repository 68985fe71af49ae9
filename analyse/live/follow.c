/* xcapanalyse --follow: shows a recording as it goes on. */
#include "analyse/live/follow.h"

#include <signal.h>

#include "analyse/growing.h"
#include "analyse/live/activity.h"
#include "analyse/live/screen.h"
#include "analyse/output/clients.h"
#include "common/clock.h"

/* A recorder writes within 0.3 s and the file is polled every 0.1 s, so the screen is under a
 * second behind. */
#define REDRAW_NS (400 * MILLISECOND)

enum {
	ROWS_AT_END = 20,
	MOST_ROWS = 100,
	NARROWEST_VIEW = 72, /* a narrower terminal cuts the lines, so that the rows stay rows */
	CAVEATS_SHOWN = 2,
	CAUSES_SHOWN = 3,
};

typedef struct {
	Activity *activity;
	GString *out;
	bool json;
	bool begun; /* the input has given its first bytes */
	LiveScreen *screen;
	int64_t due_ns;
	uint64_t printed_bytes;
	int64_t printed_action_ns;
	unsigned printed_caveats;
	GError *failure;
} Follower;

static volatile sig_atomic_t interrupted;

static void
on_signal(int number)
{
	interrupted = true;
}

static void
emit_load(Emitter *json, ProcessLoad load, Certainty certainty)
{
	emit_number(json, "round_trips", measure_of(load.round_trips, certainty).value);
	emit_number(json, "bytes", load.bytes);
	emit_number(json, "total_network_delay_s",
	            measure_of(seconds(load.delay_ns), certainty).value);
}

static void
emit_time(Emitter *json, int64_t time_ns)
{
	g_autofree char *time = wall_time_iso(time_ns);

	emit_text(json, "time", time);
}

static void
emit_row(Emitter *json, const ActivityRow *row)
{
	emit_open(json, NULL, '{');
	emit_text(json, "name", row->client.program);
	emit_client(json, &row->client);
	emit_flag(json, "ended", row->ended);
	emit_load(json, row->total, row->certainty);
	emit_flag(json, "at_least", row->certainty == CERTAINTY_AT_LEAST);
	emit_open(json, "recent", '{');
	emit_load(json, row->recent, row->certainty);
	emit_close(json, '}');
	emit_number(json, "rtt_s", row->rtt_s);
	emit_text(json, "cause", row->cause);
	emit_close(json, '}');
}

static void
write_json(GString *out, const ActivitySample *sample)
{
	Emitter json = emitter_new(out, 0);

	emit_open(&json, NULL, '{');
	emit_time(&json, sample->time_ns);
	emit_load(&json, sample->total, sample->certainty);
	emit_flag(&json, "at_least", sample->certainty == CERTAINTY_AT_LEAST);
	emit_open(&json, "groups", '[');
	for (unsigned i = 0; i < sample->rows->len; i++)
		emit_row(&json, &g_array_index(sample->rows, ActivityRow, i));
	emit_close(&json, ']');
	emit_open(&json, "actions", '[');
	for (unsigned i = 0; i < sample->actions->len; i++) {
		const ActivityAction *action = &g_array_index(sample->actions, ActivityAction, i);

		emit_open(&json, NULL, '{');
		emit_time(&json, action->time_ns);
		emit_text(&json, "program", action->program);
		emit_text(&json, "input", action_input_names[action->input]);
		emit_number(&json, "done_s", action->wait_s);
		emit_number(&json, "round_trips", action->round_trips.value);
		emit_text(&json, "cause", action->cause);
		emit_close(&json, '}');
	}
	emit_close(&json, ']');
	emit_open(&json, "caveats", '[');
	for (unsigned i = 0; i < sample->caveats->len; i++)
		emit_text(&json, NULL, sample->caveats->pdata[i]);
	emit_close(&json, ']');
	emit_close(&json, '}');
}

static QuantityText
round_trips_text(ProcessLoad load, Certainty certainty)
{
	return measure_count(measure_of(load.round_trips, certainty));
}

static QuantityText
delay_text(ProcessLoad load, Certainty certainty)
{
	return measure_time(measure_of(seconds(load.delay_ns), certainty));
}

static void
print_rows(Page *page, const ActivitySample *sample, bool recent, unsigned most_rows)
{
	Table *table = table_new(page, "<PROGRAM\tBLOCKED\tROUND TRIPS\tBYTES\tRTT\tPID\t<USER",
	                         G_MAXUINT);

	for (unsigned i = 0; i < MIN(sample->rows->len, most_rows); i++) {
		const ActivityRow *row = &g_array_index(sample->rows, ActivityRow, i);
		ProcessLoad load = recent ? row->recent : row->total;

		table_row(table, "%s%s\t%s\t%s\t%s\t%s\t%s\t%s",
		          row->client.program ?: client_display(&row->client).text,
		          row->ended && recent ? " (ended)" : "",
		          delay_text(load, row->certainty).text,
		          round_trips_text(load, row->certainty).text, BYTES(load.bytes),
		          TIME(row->rtt_s), client_pid(&row->client).text,
		          client_user(&row->client).text);
	}
	table_end(table);
	if (sample->rows->len > most_rows)
		page_paragraph(page, INK_FAINT, "(%s more)", COUNT(sample->rows->len - most_rows));
}

static void
print_causes(Page *page, const ActivitySample *sample)
{
	const char *last = NULL;

	for (unsigned i = 0; i < MIN(sample->rows->len, CAUSES_SHOWN); i++) {
		const ActivityRow *row = &g_array_index(sample->rows, ActivityRow, i);

		/* The processes of one command share a cause. */
		if (!row->cause || row->cause == last)
			continue;
		if (!last)
			page_heading(page, "Main cause");
		page_paragraph(page, INK_PLAIN, "%s, pid %s: %s",
		               row->client.program ?: client_display(&row->client).text,
		               client_pid(&row->client).text, row->cause);
		last = row->cause;
	}
}

static void
print_actions(Page *page, const ActivitySample *sample)
{
	if (!sample->actions->len)
		return;
	page_heading(page, "Latest clicks and keys");

	Table *table =
		table_new(page, "<AT\t<PROGRAM\t<INPUT\tTIME\tWAITS\t<MAIN CAUSE", G_MAXUINT);

	for (unsigned i = sample->actions->len; i-- > 0;) {
		const ActivityAction *action = &g_array_index(sample->actions, ActivityAction, i);
		g_autofree char *time = wall_time_format(action->time_ns, "%T");

		table_row(table, "%s\t%s\t%s\t%s\t%s\t%s", time, action->program ?: "n/a",
		          action_input_names[action->input], TIME(action->wait_s),
		          measure_count(action->round_trips).text,
		          action->cause ?: "nothing drawn");
	}
	table_end(table);
}

/* `recent` chooses the last seconds rather than the totals. */
static void
print_view(Page *page, const ActivitySample *sample, bool recent, unsigned most_rows)
{
	g_autofree char *time = wall_time_format(sample->time_ns, "%a %F %T");

	if (!sample->total.bytes) {
		page_paragraph(page, INK_STRONG,
		               recent ? "No X traffic yet; q leaves." : "No X traffic.");
		return;
	}
	page_paragraph(page, INK_STRONG, "%s  In all: %s round trips, %s, %s blocked", time,
	               round_trips_text(sample->total, sample->certainty).text,
	               BYTES(sample->total.bytes),
	               delay_text(sample->total, sample->certainty).text);
	for (unsigned i = 0; i < MIN(sample->caveats->len, recent ? CAVEATS_SHOWN : G_MAXUINT); i++)
		page_paragraph(page, INK_WARNING, "! %s", (char *)sample->caveats->pdata[i]);
	if (recent)
		page_heading(page, "The last %d seconds; q leaves", RECENT_SECONDS);
	else
		page_heading(page, "The totals of those that ran to the end");
	print_rows(page, sample, recent, most_rows);
	print_causes(page, sample);
	print_actions(page, sample);
}

/* The table of programs gets the lines that the rest leaves. */
static void
redraw(LiveScreen *screen, const ActivitySample *sample)
{
	g_autoptr(GString) text = g_string_new(NULL);
	Page page = page_new(text, false);

	page.colour = false;
	page.width = MAX(page.width, NARROWEST_VIEW);
	print_view(&page, sample, true, 1);

	int room = live_screen_height(screen) - (int)page.lines + 1;

	g_string_truncate(text, 0);
	print_view(&page, sample, true, CLAMP(room, CAUSES_SHOWN, MOST_ROWS));
	live_screen_show(screen, text->str);
}

/* A line for each program with traffic of late, and for each action once it is over. */
static void
write_lines(Follower *follower, const ActivitySample *sample)
{
	g_autofree char *time = wall_time_format(sample->time_ns, "%F %T");

	for (; follower->printed_caveats < sample->caveats->len; follower->printed_caveats++)
		g_string_append_printf(follower->out, "%s ! %s\n", time,
		                       (char *)sample->caveats->pdata[follower->printed_caveats]);
	for (unsigned i = 0;
	     i < sample->rows->len && sample->total.bytes != follower->printed_bytes; i++) {
		const ActivityRow *row = &g_array_index(sample->rows, ActivityRow, i);

		if (row->recent.bytes)
			g_string_append_printf(
				follower->out,
				"%s %s, pid %s, user %s: in %d s, %s blocked, %s round trips, %s; "
				"rtt %s%s%s\n",
				time, row->client.program ?: client_display(&row->client).text,
				client_pid(&row->client).text, client_user(&row->client).text,
				RECENT_SECONDS, delay_text(row->recent, row->certainty).text,
				round_trips_text(row->recent, row->certainty).text,
				BYTES(row->recent.bytes), TIME(row->rtt_s), row->cause ? ". " : "",
				row->cause ?: "");
	}
	follower->printed_bytes = sample->total.bytes;
	for (unsigned i = 0; i < sample->actions->len; i++) {
		const ActivityAction *action = &g_array_index(sample->actions, ActivityAction, i);

		if (action->time_ns <= follower->printed_action_ns ||
		    !(seconds(sample->time_ns - action->time_ns) > action->wait_s + 1))
			continue;
		g_string_append_printf(follower->out, "%s %s: a %s took %s, with %s round trips\n",
		                       time, action->program ?: "n/a",
		                       action_input_names[action->input], TIME(action->wait_s),
		                       measure_count(action->round_trips).text);
		follower->printed_action_ns = action->time_ns;
	}
}

/* The screen is not taken sooner, since a recorder in the same pipeline may ask for a password, or
 * fail. */
static void
on_bytes(void *data, const void *bytes, size_t length)
{
	Follower *follower = data;

	if (!follower->begun && !follower->json)
		follower->screen = live_screen_new();
	follower->begun = true;
}

static void
on_record(void *data, const TraceRecord *record, TraceNames *names)
{
	activity_feed(((Follower *)data)->activity, record, names);
}

static bool
on_pause(void *data, int64_t age_ns)
{
	Follower *follower = data;
	int64_t now_ns = clock_now_ns();
	int64_t period_ns = follower->screen ? REDRAW_NS : SECOND;

	/* With more there to read, a sample is put off, but not for ever. */
	follower->due_ns = follower->due_ns ?: now_ns;
	if (follower->begun && now_ns >= follower->due_ns + (age_ns < 0 ? REDRAW_NS : 0)) {
		const ActivitySample *sample = activity_sample(follower->activity, MAX(age_ns, 0));

		follower->due_ns = MAX(follower->due_ns + period_ns, now_ns + period_ns / 2);
		if (follower->screen)
			redraw(follower->screen, sample);
		else if (follower->json)
			write_json(follower->out, sample);
		else
			write_lines(follower, sample);
		if (!out_finish(follower->out, &follower->failure))
			return false;
		g_string_truncate(follower->out, 0);
	}
	return !interrupted && (!follower->screen || live_screen_poll(follower->screen));
}

bool
follow_run(const char *const *paths, const AnalysisOptions *options, bool json, GString *out,
           GError **error)
{
	g_autoptr(Activity) activity = activity_new(options);
	Follower follower = { .activity = activity, .out = out, .json = json };
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND };
	Page page = page_new(out, false);

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);

	bool read = growing_read(paths, &(GrowingSink){ on_bytes, on_record, on_pause, &follower },
	                         error);

	live_screen_free(follower.screen);
	if (follower.failure) {
		g_propagate_error(read ? error : NULL, follower.failure);
		return false;
	}
	if (read && json)
		write_json(out, activity_sample(activity, 0));
	else if (read)
		print_view(&page, activity_sample(activity, 0), false, ROWS_AT_END);
	return read;
}
