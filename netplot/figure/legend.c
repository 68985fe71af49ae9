/* The key to the colours and markers that a trace's picture uses. */
#include "netplot/figure/frame.h"

enum {
	SAMPLE_WIDTH = 14,
	NAME_OFFSET = 19,
	KEY_GAP = 18,
};

typedef struct {
	const char *name;
	enum {
		KEY_SWATCH,
		KEY_LINE,
		KEY_INCIDENT
	} shape;
	uint32_t value; /* a Colour or an Incident */
	bool wanted;
	double x;
	int line;
} LegendKey;

static bool
has_incident(const Timeline *timeline, Incident kind)
{
	const PackedTable *tables = timeline->states->incidents[kind];

	return tables[TRACE_TO_SERVER].length || tables[TRACE_TO_CLIENT].length;
}

/* Returns the number of lines. */
static int
place_keys(LegendKey *keys, size_t n_keys, double width)
{
	double x = LEFT_MARGIN;
	int line = 0;

	for (LegendKey *key = keys; key < keys + n_keys; key++) {
		if (!key->wanted)
			continue;

		double key_width = NAME_OFFSET + font_width(FONT_PLAIN, key->name);

		if (x + key_width > width) {
			x = LEFT_MARGIN;
			line++;
		}
		key->x = x;
		key->line = line;
		x += key_width + KEY_GAP;
	}
	return line + 1;
}

static void
draw_key(PlotCanvas *canvas, const LegendKey *key, double y)
{
	if (key->shape == KEY_INCIDENT) {
		incident_draw_marker(canvas, key->value, key->x + SAMPLE_WIDTH / 2.0, y, 4);
	} else {
		double half = key->shape == KEY_SWATCH ? 5 : 1;

		canvas_crisp_box(canvas,
		                 (PlotBox){ key->x, y - half, key->x + SAMPLE_WIDTH, y + half });
		canvas_fill(canvas, key->value);
	}
	canvas_text(canvas, FONT_PLAIN, canvas->theme->muted, key->x + NAME_OFFSET, y, ALIGN_LEFT,
	            key->name);
}

double
legend_draw(PlotCanvas *canvas, const Timeline *timeline, unsigned panels, double limit)
{
	const Theme *theme = canvas->theme;
	bool tcp = timeline->has_acks, stairs = tcp && panels >= 1 << PANEL_REQUESTS;
	LegendKey keys[] = {
		{ "round trip", KEY_SWATCH, theme->round_trip, .wanted = true },
		{ "event wait", KEY_SWATCH, theme->event_wait, .wanted = true },
		{ tcp ? "congested" : "block send", KEY_SWATCH, theme->congested, .wanted = true },
		{ "window closed", KEY_SWATCH, theme->window_closed, .wanted = tcp },
		{ timeline->report->waits != CERTAINTY_EXACT ? "idle or unknown" : "idle",
		  KEY_SWATCH, theme->panel, .wanted = true },
		{ "not recorded", KEY_SWATCH, pause_colour(theme),
		  .wanted = timeline->pauses.length },

		{ "acknowledged", KEY_LINE, theme->ack, .wanted = stairs },
		{ "window", KEY_LINE, theme->window, .wanted = stairs },
		{ "X error", KEY_INCIDENT, INCIDENT_ERROR,
		  .wanted = has_incident(timeline, INCIDENT_ERROR) },
		{ "retransmission", KEY_INCIDENT, INCIDENT_RETRANSMISSION,
		  .wanted = has_incident(timeline, INCIDENT_RETRANSMISSION) },
		{ "capture gap", KEY_INCIDENT, INCIDENT_GAP,
		  .wanted = has_incident(timeline, INCIDENT_GAP) },
	};
	int top = canvas->height - 6 -
	          LINE_LEADING * place_keys(keys, G_N_ELEMENTS(keys), canvas->width);

	if (panels == 1 << PANEL_ROUND_TRIPS || top < limit)
		return canvas->height;
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (keys[i].wanted)
			draw_key(canvas, &keys[i], top + 10 + keys[i].line * LINE_LEADING);
	return top;
}
