/* What a report says of the trace itself: how it was made, its marks, and what it lacks. */
#include "analyse/totals/provenance.h"

#include "common/units.h"

enum {
	MOST_NOTES = 256,
	MOST_MARKS = 4096,
};

void
provenance_clear(Provenance *provenance)
{
	for (unsigned i = 0; provenance->notes && i < provenance->notes->len; i++) {
		g_free(g_array_index(provenance->notes, ReportNote, i).key);
		g_free(g_array_index(provenance->notes, ReportNote, i).value);
	}
	for (unsigned i = 0; provenance->marks && i < provenance->marks->len; i++)
		g_free(g_array_index(provenance->marks, ReportMark, i).name);
	g_clear_pointer(&provenance->notes, g_array_unref);
	g_clear_pointer(&provenance->marks, g_array_unref);
}

static void
take_note(Provenance *provenance, const TraceInfo *info)
{
	GArray *notes = provenance->notes =
		provenance->notes ?: g_array_new(FALSE, FALSE, sizeof(ReportNote));

	/* The laboratory pauses to end a run, and so leaves nothing out. */
	if (provenance->paused && provenance->pauses && g_str_equal(info->key, "ended"))
		provenance->pauses--;
	if (notes->len < MOST_NOTES && g_strcmp0(report_notes_find(notes, info->key), info->value))
		g_array_append_vals(notes,
		                    &(ReportNote){ g_strdup(info->key), g_strdup(info->value) }, 1);
}

static void
take_user_mark(Provenance *provenance, const TraceRecord *record)
{
	if (!provenance->marks) {
		provenance->marks = g_array_new(FALSE, FALSE, sizeof(ReportMark));
		provenance->first_mark_ns = record->time_ns;
	}
	if (provenance->marks->len < MOST_MARKS)
		g_array_append_vals(
			provenance->marks,
			&(ReportMark){ seconds(record->time_ns - provenance->first_mark_ns),
		                       g_strdup(record->mark.name) },
			1);
}

static void
take_mark(Provenance *provenance, const TraceRecord *record)
{
	const TimeRange *range = provenance->range;

	switch (record->mark.kind) {
	case TRACE_MARK_USER:
		take_user_mark(provenance, record);
		break;
	case TRACE_MARK_PAUSE:
		provenance->began_paused |= !provenance->connections;
		provenance->pauses += provenance->connections && !provenance->paused &&
		                      record->time_ns <= range->to_ns;
		provenance->paused = true;
		break;
	case TRACE_MARK_RESUME:
		provenance->paused = false;
		if (provenance->connections && record->time_ns <= range->from_ns)
			provenance->pauses = 0;
		break;
	case TRACE_MARK_LAUNCH:
		provenance->launch_ns = provenance->launch_ns ?: record->time_ns;
		break;
	case TRACE_MARK_STOP:
		provenance->stop_ns = MAX(record->time_ns, range->from_ns);
		break;
	case TRACE_MARK_CONTINUE:
		if (provenance->stop_ns)
			provenance->stopped_ns = MIN(
				provenance->stopped_ns + MAX(MIN(record->time_ns, range->to_ns) -
			                                             provenance->stop_ns,
			                                     0),
				record->time_ns);
		provenance->stop_ns = 0;
		break;
	case TRACE_MARK_EXIT:
	case TRACE_MARK_KINDS:
		break;
	}
}

bool
provenance_record(Provenance *provenance, const TraceRecord *record)
{
	bool counted = time_range_has(provenance->range, record->time_ns);

	if (record->kind == TRACE_MESSAGE && counted) {
		bool unnumbered = record->message.flags & TRACE_MESSAGE_UNNUMBERED;

		provenance->inferred += !!(record->message.flags & TRACE_MESSAGE_INFERRED);
		provenance->unnumbered += unnumbered;
		provenance->unpaired += unnumbered && record->message.kind == TRACE_REPLY;
	} else if (record->kind == TRACE_OPEN) {
		provenance->connections++;
		provenance->mid_stream += !provenance->attached &&
		                          record->connection->flags & TRACE_CONNECTION_MID_STREAM;
	} else if (record->kind == TRACE_SETUP && record->extent.direction == TRACE_TO_CLIENT) {
		provenance->refused += record->extent.length &&
		                       record->connection->server.status != TRACE_SETUP_ACCEPTED;
	} else if (record->kind == TRACE_HOLE) {
		provenance->hole_bytes += counted * record->extent.length;
	} else if (record->kind == TRACE_UNDECODED) {
		provenance->undecoded_bytes += counted * record->extent.length;
	} else if (record->kind == TRACE_INFO) {
		if (g_str_equal(record->info.key, TRACE_INFO_SOURCE))
			provenance->attached = g_str_has_prefix(record->info.value, "attach");
		take_note(provenance, &record->info);
	} else if (record->kind == TRACE_MARK) {
		take_mark(provenance, record);
		return record->mark.kind == TRACE_MARK_PAUSE;
	} else if (record->kind == TRACE_CAVEAT) {
		provenance->caveats[record->caveat.kind] += record->caveat.count;
		provenance->drops_counted |= record->caveat.kind == TRACE_CAVEAT_DROPPED;
		return record->caveat.kind == TRACE_CAVEAT_TRACE_DAMAGED ||
		       record->caveat.kind == TRACE_CAVEAT_FILES_MISSING;
	}
	return false;
}

void
provenance_wait(Provenance *provenance, const GraphWait *graph_wait)
{
	const Wait *wait = &graph_wait->wait;
	double length_s = seconds(wait->end_ns - wait->begin_ns);

	provenance->waits += time_range_has(provenance->range, wait->end_ns);
	if (graph_wait->hang) {
		if (length_s > provenance->hang.length_s &&
		    wait->begin_ns <= provenance->range->to_ns) {
			provenance->hang =
				(ReportHang){ 0, length_s, wait->request, graph_wait->for_peer };
			provenance->hang_begin_ns = wait->begin_ns;
		}
	} else if (wait->kind == WAIT_REPLY && graph_wait->answers &&
	           time_range_has(provenance->range, wait->end_ns)) {
		provenance->round_trips++;
		provenance->stacks += !!wait->stack_id;
	}
}

static void
add_count(Report *report, uint64_t count, const char *what)
{
	if (count)
		report_add_caveat(report, "%s: %s.", what, quantity_count(count).text);
}

static const struct {
	const char *words;
	bool loses_traffic;
} caveat_kinds[TRACE_CAVEAT_KINDS] = {
	[TRACE_CAVEAT_DROPPED] = { "Packets dropped by the kernel", true },
	[TRACE_CAVEAT_CAPTURE_CUT] = { "Capture files cut short or damaged", true },
	[TRACE_CAVEAT_CLOCK_STEP] = { "Backward steps of the clock, corrected", false },
	[TRACE_CAVEAT_EXPIRED] = { "Connections given up, idle or beyond a limit", true },
	[TRACE_CAVEAT_UNREADABLE] = { "Packets that could not be read", true },
	[TRACE_CAVEAT_UNRECOGNISED] = { "Connections on X ports that were not recognised "
	                                "as X",
	                                true },
	[TRACE_CAVEAT_MESSAGE_CUT] = { "Messages unfinished when their connection ended", false },
	[TRACE_CAVEAT_TRACE_CUT] = { "Trace files cut short", true },
	[TRACE_CAVEAT_TRACE_DAMAGED] = { "Damaged stretches of the trace, skipped", true },
	[TRACE_CAVEAT_TRACE_JOINED] = { "Further recordings joined on, with the time "
	                                "between them counted as idle",
	                                false },
	[TRACE_CAVEAT_FILES_MISSING] = { "Files missing from the rotation", true },
	[TRACE_CAVEAT_WAITS_LOST] = { "Programs whose waits were not all noted, so are "
	                              "partly inferred",
	                              false },
	[TRACE_CAVEAT_UNANSWERED] = { "Attempts to connect that the display never answered",
	                              false },
};

static Certainty
traffic_certainty(const Provenance *provenance)
{
	bool lost = provenance->undecoded_bytes || provenance->pauses || provenance->began_paused;

	for (int kind = 0; kind < TRACE_CAVEAT_KINDS; kind++)
		lost |= provenance->caveats[kind] && caveat_kinds[kind].loses_traffic;
	return lost ? CERTAINTY_AT_LEAST : CERTAINTY_EXACT;
}

Certainty
provenance_waits_certainty(const Provenance *provenance)
{
	if (!provenance->unpaired && !provenance->undecoded_bytes)
		return traffic_certainty(provenance);
	return provenance->waits ? CERTAINTY_AT_LEAST : CERTAINTY_UNKNOWN;
}

static void
list_caveats(const Provenance *provenance, Report *report)
{
	for (int kind = 0; kind < TRACE_CAVEAT_KINDS; kind++)
		add_count(report, provenance->caveats[kind], caveat_kinds[kind].words);
	add_count(report, provenance->hole_bytes, "Bytes that were sent but not captured");
	add_count(report, provenance->undecoded_bytes, "Bytes that could not be decoded");
	add_count(report, provenance->mid_stream, "Connections whose setup was not captured");
	add_count(report, provenance->inferred,
	          "Messages whose framing, number or name is inferred");
	add_count(report, provenance->unnumbered,
	          "Messages without a number, so left out of the waits");
	add_count(report, provenance->refused, "Connections that the server did not accept");
	add_count(report, provenance->pauses, "Pauses in the recording, counted as idle");
	if (provenance->began_paused)
		report_add_caveat(report, "The recording began paused, so its start is missing.");
	if (provenance->stopped_ns)
		report_add_caveat(report,
		                  "The run was stopped for %s, as by Ctrl-Z, and that time is in "
		                  "the figures.",
		                  quantity_time(seconds(provenance->stopped_ns)).text);
	if (report_note(report, TRACE_INFO_STACKS) && !provenance->stacks &&
	    provenance->round_trips)
		report_add_caveat(report, "Call stacks were asked for, but none could be taken.");
	else if (report_note(report, TRACE_INFO_STACKS) &&
	         provenance->stacks < provenance->round_trips)
		report_add_caveat(report, "Only %s of %s waits for a reply have a call stack.",
		                  quantity_count(provenance->stacks).text,
		                  quantity_count(provenance->round_trips).text);
}

void
provenance_report(const Provenance *provenance, Report *report)
{
	for (unsigned i = 0; provenance->notes && i < provenance->notes->len; i++) {
		const ReportNote *note = &g_array_index(provenance->notes, ReportNote, i);

		g_array_append_vals(report->notes,
		                    &(ReportNote){ g_strdup(note->key), g_strdup(note->value) }, 1);
	}
	for (unsigned i = 0; provenance->marks && i < provenance->marks->len; i++) {
		ReportMark mark = g_array_index(provenance->marks, ReportMark, i);

		mark.time_s += seconds(provenance->first_mark_ns -
		                       (report->origin_ns ?: provenance->first_mark_ns));
		mark.name = g_strdup(mark.name);
		g_array_append_val(report->marks, mark);
	}

	list_caveats(provenance, report);
	report->traffic = traffic_certainty(provenance);
	report->waits = provenance_waits_certainty(provenance);
	report->dropped_packets =
		provenance->drops_counted ? provenance->caveats[TRACE_CAVEAT_DROPPED] : NAN;
	report->undecoded_bytes = provenance->undecoded_bytes;
	report->unanswered = provenance->caveats[TRACE_CAVEAT_UNANSWERED];
	report->before_s = provenance->launch_ns && report->origin_ns && !provenance->began_paused
	                           ? seconds(MAX(report->origin_ns - provenance->launch_ns, 0))
	                           : NAN;
	report->hang = provenance->hang;
	report->hang.begin_s = seconds(provenance->hang_begin_ns - report->origin_ns);
}

static bool
runs_another(const char *command)
{
	return g_regex_match_simple(
		"^((ba|da|z|fi)?sh|env|timeout|time|nice|chrt|taskset|setsid|nohup|"
		"stdbuf|sudo|setpriv|ssh|dbus-(run-session|launch)|xvfb-run|flatpak|"
		"make|(python|perl|ruby|wish|java)[0-9.]*)$",
		command, 0, 0);
}

/* The command, if that names what was analysed; or else the program that waited most. */
void
provenance_name_program(Report *report, bool whole)
{
	const ReportConnection *busiest = NULL;

	report->program = report_note(report, TRACE_INFO_PROGRAM);
	if (report->program && whole && !runs_another(report->program))
		return;
	for (unsigned i = 0; i < report->connections->len; i++) {
		const ReportConnection *row =
			&g_array_index(report->connections, ReportConnection, i);

		if (row->program &&
		    (!busiest || row->round_trips.value > busiest->round_trips.value))
			busiest = row;
	}
	if (busiest)
		report->program = busiest->program;
}
