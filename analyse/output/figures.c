/* A report's top-level figures by name, for JSON, --compare and --budget. */
#include "analyse/output/figures.h"

#include <string.h>

void
figures_list(const Report *report, NamedMeasure figures[FIGURES])
{
	const NamedMeasure all[FIGURES] = {
		{ "duration_s", measure_of(report->duration_s, report->traffic) },
		{ "requests", report->requests },
		{ "replies", report->replies },
		{ "events", report->events },
		{ "errors", report->errors },
		{ "round_trips", report->round_trips },
		{ "event_waits", report->event_waits },
		{ "total_network_delay_s", report->all.total_network_delay_s },
		{ "dropped_packets", measure_of(report->dropped_packets, CERTAINTY_EXACT) },
		{ "undecoded_bytes", measure_of(report->undecoded_bytes, CERTAINTY_EXACT) },
	};

	memcpy(figures, all, sizeof(all));
}
