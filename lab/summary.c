/* What a matrix leaves beside its traces: a CSV, charts, and a table on standard output. */
#include "lab/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/quantity.h"
#include "common/text.h"
#include "netplot/chart.h"

enum {
	MAX_BAR_SERIES = 6, /* the colours that a chart has */
};

/* The repeats of one link and transport. */
typedef struct {
	Cell **cells;
	int repeats;
} Group;

typedef struct {
	GArray *groups;
	const Cell *baseline;
	const char *folder, *format;
} Summary;

typedef enum {
	AGAINST_RATE, /* Packard and Gettys's Figures 6 and 7 */
	AGAINST_RTT,  /* their Figure 8 */
} Abscissa;

Figure
summary_figure(const Cell *baseline, const Transport *transport)
{
	if (transport->vnc)
		return FIGURE_SCREEN;
	return baseline->result.ending == ENDING_SETTLED ? FIGURE_SETTLED : FIGURE_DURATION;
}

static const char *
label_of(Figure figure)
{
	return figure == FIGURE_SCREEN    ? "Time until the screen stops changing"
	       : figure == FIGURE_SETTLED ? "Time until settled"
	                                  : "Duration";
}

/* Only raw X has one. */
static double
prediction_of(const Cell *cell, Figure figure)
{
	if (cell->experiment.transport != transports)
		return NAN;
	return figure == FIGURE_DURATION ? cell->predicted_duration_s : cell->predicted_settled_s;
}

static void
append_row(GString *out, const Cell *cell)
{
	static const char *const states[] = {
		[CELL_WAITING] = "waiting",    [CELL_RUNNING] = "running",
		[CELL_MEASURED] = "measured",  [CELL_FAILED] = "failed",
		[CELL_TOO_LONG] = "predicted",
	};
	const Experiment *experiment = &cell->experiment;
	const Result *result = &cell->result;
	g_autofree char *link = link_to_string(&experiment->link);
	const double predictions[] = { prediction_of(cell, FIGURE_DURATION),
		                       prediction_of(cell, FIGURE_SETTLED) };

	text_append_csv(out, link);
	result_append_figure(g_string_append_c(out, ','), experiment->link.rtt_ns / 1e9, "");
	result_append_figure(g_string_append_c(out, ','), experiment->link.rate_bps ?: NAN, "");
	g_string_append_printf(out, ",%s,%d,%s,%s", experiment->transport->name, cell->repeat,
	                       states[cell->state],
	                       result->complete ? ending_names[result->ending] : "");
	for (int i = 0; i < FIGURES; i++)
		result_append_figure(g_string_append_c(out, ','), result->figures[i], "");
	for (size_t i = 0; i < G_N_ELEMENTS(predictions); i++)
		result_append_figure(g_string_append_c(out, ','), predictions[i], "");
	text_append_csv(g_string_append_c(out, ','),
	                result->complete ? strrchr(cell->trace, '/') + 1 : NULL);
	text_append_csv(g_string_append_c(out, ','), cell->problem);
	g_string_append_c(out, '\n');
}

static bool
write_csv(GPtrArray *cells, const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, SUMMARY_CSV, NULL);
	g_autoptr(GString) out = g_string_new("link,rtt_s,rate_bps,via,repeat,state,ended");

	for (int i = 0; i < FIGURES; i++)
		g_string_append_printf(out, ",%s", figure_names[i]);
	g_string_append(out, ",predicted_duration_s,predicted_settled_s,trace,problem\n");
	for (guint i = 0; i < cells->len; i++)
		append_row(out, cells->pdata[i]);
	return g_file_set_contents(path, out->str, out->len, error);
}

static int
compare_doubles(const void *a, const void *b)
{
	double first = *(const double *)a, second = *(const double *)b;

	return (first > second) - (first < second);
}

static double
median(const Group *group, Figure figure)
{
	g_autofree double *values = g_new(double, group->repeats);
	size_t n = 0;

	for (int i = 0; i < group->repeats; i++) {
		const Cell *cell = group->cells[i];

		if (cell->state == CELL_MEASURED && !isnan(cell->result.figures[figure]))
			values[n++] = cell->result.figures[figure];
	}
	qsort(values, n, sizeof(*values), compare_doubles);
	return n ? (values[(n - 1) / 2] + values[n / 2]) / 2 : NAN;
}

static const Group *
group_at(const Summary *summary, guint index)
{
	return &g_array_index(summary->groups, Group, index);
}

static const Experiment *
experiment_at(const Summary *summary, guint index)
{
	return &group_at(summary, index)->cells[0]->experiment;
}

static Chart *
start_chart(const Summary *summary, const char *subtitle, ChartAxis x, ChartAxis y)
{
	g_autofree char *program = g_utf8_make_valid(summary->baseline->result.program, -1);

	return chart_new(program, subtitle, x, y);
}

static bool
finish_chart(const Summary *summary, const Chart *chart, const char *name, GError **error)
{
	g_autofree char *path = g_strconcat(summary->folder, "/", name, ".", summary->format, NULL);

	return chart_write(chart, path, error);
}

static double
place_on(Abscissa abscissa, const Link *link)
{
	return abscissa == AGAINST_RATE ? link->rate_bps : link->rtt_ns / 1e9;
}

/* A link's settings but for the one on the axis. The caller frees it. */
static char *
series_on(Abscissa abscissa, Link link)
{
	if (abscissa == AGAINST_RATE)
		link.rate_bps = 0;

	g_autofree char *text = link_to_string(&link);
	const char *after_rtt = strchr(text, ',');

	return g_strdup(abscissa == AGAINST_RATE ? text
	                : after_rtt              ? after_rtt + 1
	                                         : "no rate limit");
}

/* Drawn only if the links differ along that axis. */
static bool
write_lines(const Summary *summary, const Transport *transport, Abscissa abscissa, GError **error)
{
	static const ChartAxis axes[] = {
		[AGAINST_RATE] = { "Rate", UNIT_RATE, true },
		[AGAINST_RTT] = { "Round-trip time", UNIT_SECONDS, true },
	};
	Figure figure = summary_figure(summary->baseline, transport);
	g_autofree char *subtitle = g_strconcat("via ", transport->name, NULL);
	g_autofree char *name = g_strconcat(
		transport->name, abscissa == AGAINST_RATE ? "-by-rate" : "-by-rtt", NULL);
	g_autoptr(Chart) chart = start_chart(summary, subtitle, axes[abscissa],
	                                     (ChartAxis){ label_of(figure), UNIT_SECONDS, true });
	double least = INFINITY, most = 0;

	for (guint i = 0; i < summary->groups->len; i++) {
		const Experiment *experiment = experiment_at(summary, i);
		const Group *group = group_at(summary, i);
		g_autofree char *series = series_on(abscissa, experiment->link);
		double x = place_on(abscissa, &experiment->link);

		if (experiment->transport != transport || x == 0)
			continue;
		least = fmin(least, x);
		most = fmax(most, x);
		chart_add_point(chart, series, CHART_MEASURED, x, median(group, figure));
		chart_add_point(chart, series, CHART_PREDICTED, x,
		                prediction_of(group->cells[0], figure));
	}
	return least >= most || finish_chart(summary, chart, name, error);
}

/* Their Figure 5, which of many links shows those with the longest delay. */
static bool
write_bars(const Summary *summary, GError **error)
{
	const Result *baseline = &summary->baseline->result;
	Figure figure = isnan(baseline->figures[FIGURE_SCREEN]) ? FIGURE_DURATION : FIGURE_SCREEN;
	int64_t longest_ns = 0;
	double least = INFINITY, most = 0;
	guint links = 0;

	for (guint i = 0; i < summary->groups->len; i++) {
		const Group *group = group_at(summary, i);
		double time_s = fmax(median(group, figure), prediction_of(group->cells[0], figure));

		longest_ns = MAX(longest_ns, experiment_at(summary, i)->link.rtt_ns);
		links += experiment_at(summary, i)->transport ==
		         experiment_at(summary, 0)->transport;
		least = fmin(least, time_s);
		most = fmax(most, time_s);
	}

	g_autoptr(Chart) chart =
		start_chart(summary, "by transport", (ChartAxis){ .label = "Transport" },
	                    (ChartAxis){ label_of(figure), UNIT_SECONDS, most > 50 * least });

	for (guint i = 0; i < summary->groups->len; i++) {
		const Experiment *experiment = experiment_at(summary, i);
		const Group *group = group_at(summary, i);
		g_autofree char *link = link_to_string(&experiment->link);
		const char *via = experiment->transport->name;

		if (links > MAX_BAR_SERIES && experiment->link.rtt_ns != longest_ns)
			continue;
		chart_add_bar(chart, link, CHART_MEASURED, via, median(group, figure));
		chart_add_bar(chart, link, CHART_PREDICTED, via,
		              prediction_of(group->cells[0], figure));
	}
	return finish_chart(summary, chart, "transports", error);
}

static bool
write_charts(const Summary *summary, GError **error)
{
	for (const Transport *transport = transports; transport->name; transport++)
		if (!write_lines(summary, transport, AGAINST_RATE, error) ||
		    !write_lines(summary, transport, AGAINST_RTT, error))
			return false;
	return write_bars(summary, error);
}

static void
print_figure(double figure, QuantityText (*format)(double))
{
	printf(" %9s", isnan(figure) ? "n/a" : format(figure).text);
}

static void
print_table(const Summary *summary)
{
	Figure figure = summary_figure(summary->baseline, transports);
	int link_width = 0, via_width = 0;

	for (guint i = 0; i < summary->groups->len; i++) {
		g_autofree char *link = link_to_string(&experiment_at(summary, i)->link);

		link_width = MAX(link_width, (int)strlen(link));
		via_width = MAX(via_width, (int)strlen(experiment_at(summary, i)->transport->name));
	}
	printf("%-*s  %-*s %9s %9s %9s %9s\n", link_width, "LINK", via_width, "VIA", "SCREEN",
	       figure == FIGURE_SETTLED ? "SETTLED" : "DURATION", "PREDICTED", "ON LINK");
	for (guint i = 0; i < summary->groups->len; i++) {
		const Experiment *experiment = experiment_at(summary, i);
		const Group *group = group_at(summary, i);
		g_autofree char *link = link_to_string(&experiment->link);

		printf("%-*s  %-*s", link_width, link, via_width, experiment->transport->name);
		print_figure(median(group, FIGURE_SCREEN), quantity_time);
		print_figure(median(group, figure), quantity_time);
		print_figure(prediction_of(group->cells[0], figure), quantity_time);
		print_figure(median(group, FIGURE_LINK_BYTES), quantity_bytes);
		putchar('\n');
	}
	fflush(stdout);
}

bool
summary_write(GPtrArray *cells, const Cell *baseline, const char *folder, const char *chart_format,
              GError **error)
{
	g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(Group));
	Summary summary = { groups, baseline, folder, chart_format };

	for (guint i = 0; i < cells->len; i++) {
		Group group = { (Cell **)&cells->pdata[i], 0 };

		if (group.cells[0]->repeat == 1)
			g_array_append_val(groups, group);
		g_array_index(groups, Group, groups->len - 1).repeats++;
	}
	print_table(&summary);
	return write_csv(cells, folder, error) && write_charts(&summary, error);
}
