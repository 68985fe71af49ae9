/* What a matrix leaves beside its traces: a CSV, charts, and a table on standard output. */
#include "lab/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "netplot/chart.h"

enum {
	MAX_BAR_SERIES = 6, /* the colours that a chart has */
};

/* The repeats of one link and transport. */
typedef struct {
	MatrixCell **cells;
	int repeats;
} CellRepeats;

typedef struct {
	GArray *groups;
	const MatrixCell *baseline;
	const char *folder, *format;
} MatrixSummary;

typedef enum {
	AGAINST_RATE, /* Packard and Gettys's Figures 6 and 7 */
	AGAINST_RTT,  /* Figure 8 */
} ChartVariable;

RunFigure
summary_figure(const MatrixCell *baseline, const Transport *transport)
{
	if (transport->vnc)
		return FIGURE_SCREEN;
	return baseline->result.ending == ENDING_SETTLED ? FIGURE_SETTLED : FIGURE_DURATION;
}

static const char *
label_of(RunFigure figure)
{
	return figure == FIGURE_SCREEN    ? "Time until the screen stops changing"
	       : figure == FIGURE_SETTLED ? "Time until settled"
	                                  : "Duration";
}

static double
prediction_of(const MatrixCell *cell, RunFigure figure)
{
	return figure == FIGURE_DURATION ? cell->predicted_duration_s : cell->predicted_settled_s;
}

static void
append_row(GString *out, const MatrixCell *cell)
{
	static const char *const states[] = {
		[CELL_WAITING] = "waiting",    [CELL_RUNNING] = "running",
		[CELL_MEASURED] = "measured",  [CELL_FAILED] = "failed",
		[CELL_TOO_LONG] = "predicted",
	};
	const Experiment *experiment = &cell->experiment;
	const RunResult *result = &cell->result;
	g_autofree char *link = link_to_string(&experiment->link);
	const double predictions[] = { prediction_of(cell, FIGURE_DURATION),
		                       prediction_of(cell, FIGURE_SETTLED) };

	text_append_csv(out, link);
	result_append_figure(g_string_append_c(out, ','), experiment->link.rtt_ns / 1e9);
	result_append_figure(g_string_append_c(out, ','), experiment->link.rate_bps ?: NAN);
	g_string_append_printf(out, ",%s,%d,%s,%s", experiment->transport->name, cell->repeat,
	                       states[cell->state],
	                       result->complete ? ending_names[result->ending] : "");
	for (int i = 0; i < FIGURES; i++)
		result_append_figure(g_string_append_c(out, ','), result->figures[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(predictions); i++)
		result_append_figure(g_string_append_c(out, ','), predictions[i]);
	text_append_csv(g_string_append_c(out, ','),
	                result->complete ? strrchr(cell->trace, '/') + 1 : NULL);
	text_append_csv(g_string_append_c(out, ','), cell->problem);
	g_string_append_printf(out, ",%s\n",
	                       !result->complete      ? ""
	                       : result->lower_bounds ? "true"
	                                              : "false");
}

static bool
write_csv(GPtrArray *cells, const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, SUMMARY_CSV, NULL);
	g_autoptr(GString) out = g_string_new("link,rtt_s,rate_bps,via,repeat,state,ended");

	for (int i = 0; i < FIGURES; i++)
		g_string_append_printf(out, ",%s", figure_names[i]);
	g_string_append(out,
	                ",predicted_duration_s,predicted_settled_s,trace,problem,lower_bounds\n");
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
median(const CellRepeats *group, RunFigure figure)
{
	g_autofree double *values = g_new(double, group->repeats);
	size_t n = 0;

	for (int i = 0; i < group->repeats; i++) {
		const MatrixCell *cell = group->cells[i];

		if (cell->state == CELL_MEASURED && !isnan(cell->result.figures[figure]))
			values[n++] = cell->result.figures[figure];
	}
	qsort(values, n, sizeof(*values), compare_doubles);
	return n ? (values[(n - 1) / 2] + values[n / 2]) / 2 : NAN;
}

static const CellRepeats *
group_at(const MatrixSummary *summary, guint index)
{
	return &g_array_index(summary->groups, CellRepeats, index);
}

static const Experiment *
experiment_at(const MatrixSummary *summary, guint index)
{
	return &group_at(summary, index)->cells[0]->experiment;
}

static Chart *
start_chart(const MatrixSummary *summary, const char *subtitle, ChartAxis x, ChartAxis y)
{
	g_autofree char *program = g_utf8_make_valid(summary->baseline->result.program, -1);

	return chart_new(program, subtitle, x, y);
}

static bool
finish_chart(const MatrixSummary *summary, const Chart *chart, const char *name, GError **error)
{
	g_autofree char *path = g_strconcat(summary->folder, "/", name, ".", summary->format, NULL);

	return chart_write(chart, path, error);
}

static double
value_on(ChartVariable variable, const Link *link)
{
	return variable == AGAINST_RATE ? link->rate_bps : link->rtt_ns / 1e9;
}

/* A link's settings, without the one on the axis. The caller frees it. */
static char *
series_name(ChartVariable variable, Link link)
{
	if (variable == AGAINST_RATE)
		link.rate_bps = 0;

	g_autofree char *text = link_to_string(&link);
	const char *after_rtt = strchr(text, ',');

	return g_strdup(variable == AGAINST_RATE ? text
	                : after_rtt              ? after_rtt + 1
	                                         : "no rate limit");
}

/* Drawn only if the links differ along that axis. */
static bool
write_lines(const MatrixSummary *summary, const Transport *transport, ChartVariable variable,
            GError **error)
{
	static const ChartAxis axes[] = {
		[AGAINST_RATE] = { "Rate", UNIT_RATE, true },
		[AGAINST_RTT] = { "Round-trip time", UNIT_SECONDS, true },
	};
	RunFigure figure = summary_figure(summary->baseline, transport);
	g_autofree char *subtitle = g_strconcat("via ", transport->name, NULL);
	g_autofree char *name = g_strconcat(
		transport->name, variable == AGAINST_RATE ? "-by-rate" : "-by-rtt", NULL);
	g_autoptr(Chart) chart = start_chart(summary, subtitle, axes[variable],
	                                     (ChartAxis){ label_of(figure), UNIT_SECONDS, true });
	double least = INFINITY, most = 0;

	for (guint i = 0; i < summary->groups->len; i++) {
		const Experiment *experiment = experiment_at(summary, i);
		const CellRepeats *group = group_at(summary, i);
		g_autofree char *series = series_name(variable, experiment->link);
		double x = value_on(variable, &experiment->link);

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

/* Packard and Gettys's Figure 5. If there are many links, it shows those with the longest delay. */
static bool
write_bars(const MatrixSummary *summary, GError **error)
{
	const RunResult *baseline = &summary->baseline->result;
	RunFigure figure =
		isnan(baseline->figures[FIGURE_SCREEN]) ? FIGURE_DURATION : FIGURE_SCREEN;
	int64_t longest_ns = 0;
	double least = INFINITY, most = 0;
	guint links = 0;

	for (guint i = 0; i < summary->groups->len; i++) {
		const CellRepeats *group = group_at(summary, i);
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
		const CellRepeats *group = group_at(summary, i);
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
write_charts(const MatrixSummary *summary, GError **error)
{
	for (const Transport *transport = transports; transport->name; transport++)
		if (!write_lines(summary, transport, AGAINST_RATE, error) ||
		    !write_lines(summary, transport, AGAINST_RTT, error))
			return false;
	return write_bars(summary, error);
}

static void
print_figure(RunFigure figure, double value)
{
	printf(" %9s", result_figure_text(figure, value).text);
}

static void
print_table(const MatrixSummary *summary)
{
	RunFigure figure = summary_figure(summary->baseline, transports);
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
		const CellRepeats *group = group_at(summary, i);
		g_autofree char *link = link_to_string(&experiment->link);

		printf("%-*s  %-*s", link_width, link, via_width, experiment->transport->name);
		print_figure(FIGURE_SCREEN, median(group, FIGURE_SCREEN));
		print_figure(figure, median(group, figure));
		print_figure(figure, prediction_of(group->cells[0], figure));
		print_figure(FIGURE_LINK_BYTES, median(group, FIGURE_LINK_BYTES));
		putchar('\n');
	}
	fflush(stdout);
}

bool
summary_write(GPtrArray *cells, const MatrixCell *baseline, const char *folder,
              const char *chart_format, GError **error)
{
	g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(CellRepeats));
	MatrixSummary summary = { groups, baseline, folder, chart_format };

	for (guint i = 0; i < cells->len; i++) {
		CellRepeats group = { (MatrixCell **)&cells->pdata[i], 0 };

		if (group.cells[0]->repeat == 1)
			g_array_append_val(groups, group);
		g_array_index(groups, CellRepeats, groups->len - 1).repeats++;
	}
	print_table(&summary);
	return write_csv(cells, folder, error) && write_charts(&summary, error);
}
