/* What a matrix leaves beside its traces: a CSV, charts, and a table on standard output. */
#include "lab/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/order.h"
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
	if (transport->agent)
		return FIGURE_SCREEN;
	return baseline->result.ending == ENDING_EXIT ? FIGURE_DURATION : FIGURE_SETTLED;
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

/* A run's actions are those of the baseline if the script pressed as often. */
static bool
matches_baseline(const MatrixCell *cell, const MatrixCell *baseline)
{
	const GArray *actions = cell->result.actions, *first = baseline->result.actions;

	return actions && first && actions->len == first->len;
}

static bool
write_actions_csv(GPtrArray *cells, const MatrixCell *baseline, const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, SUMMARY_ACTIONS_CSV, NULL);
	g_autoptr(GString) out = g_string_new("link,via,repeat,action,input,mark,first_paint_s,"
	                                      "done_s,predicted_done_s,overlaps\n");

	for (guint i = 0; i < cells->len; i++) {
		const MatrixCell *cell = cells->pdata[i];
		g_autofree char *link = link_to_string(&cell->experiment.link);
		const RunAction *action;

		for (unsigned n = 0; (action = result_action(&cell->result, n)); n++) {
			text_append_csv(out, link);
			g_string_append_printf(out, ",%s,%d,%u,%s,",
			                       cell->experiment.transport->name, cell->repeat,
			                       n + 1, action_input_names[action->screen.input]);
			text_append_csv(out, action->mark);
			result_append_figure(g_string_append_c(out, ','),
			                     action->screen.first_paint_s);
			result_append_figure(g_string_append_c(out, ','), action->screen.done_s);
			result_append_figure(g_string_append_c(out, ','),
			                     matches_baseline(cell, baseline)
			                             ? cell->predicted_actions_s[n]
			                             : NAN);
			g_string_append(out, action->screen.overlaps ? ",true\n" : ",false\n");
		}
	}
	return !baseline->experiment.driver || g_file_set_contents(path, out->str, out->len, error);
}

static int
compare_doubles(const void *a, const void *b)
{
	return ASCENDING(*(const double *)a, *(const double *)b);
}

static double
median_of(double *values, size_t n)
{
	qsort(values, n, sizeof(*values), compare_doubles);
	return n ? (values[(n - 1) / 2] + values[n / 2]) / 2 : NAN;
}

/* Of the slowest action in the baseline's step that begins at `first`. */
static double
median_step_s(const CellRepeats *group, const MatrixCell *baseline, unsigned first)
{
	g_autofree double *values = g_new(double, group->repeats);
	size_t n = 0;

	for (int i = 0; i < group->repeats; i++) {
		const RunResult *result = &group->cells[i]->result;

		if (group->cells[i]->state != CELL_MEASURED ||
		    !matches_baseline(group->cells[i], baseline))
			continue;
		values[n] =
			result_action(result, result_step_slowest(result, first))->screen.done_s;
		n += !isnan(values[n]);
	}
	return median_of(values, n);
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
	return median_of(values, n);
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
print_steps(const MatrixSummary *summary, int link_width, int via_width)
{
	const RunResult *baseline = &summary->baseline->result;

	for (unsigned first = 0, end; result_action(baseline, first); first = end) {
		g_autofree char *name = result_step_name(baseline, first);

		end = result_step_end(baseline, first);
		printf("\n%-*s %9s %9s\n", link_width + 2 + via_width, name, "SCREEN", "PREDICTED");
		for (guint i = 0; i < summary->groups->len; i++) {
			const Experiment *experiment = experiment_at(summary, i);
			const CellRepeats *group = group_at(summary, i);
			g_autofree char *link = link_to_string(&experiment->link);
			double predicted_s = NAN;

			for (unsigned n = first; n < end; n++)
				predicted_s =
					fmax(predicted_s, group->cells[0]->predicted_actions_s[n]);
			printf("%-*s  %-*s", link_width, link, via_width,
			       experiment->transport->name);
			print_figure(FIGURE_SCREEN, median_step_s(group, summary->baseline, first));
			print_figure(FIGURE_SCREEN, predicted_s);
			putchar('\n');
		}
	}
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
	print_steps(summary, link_width, via_width);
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
	return write_csv(cells, folder, error) &&
	       write_actions_csv(cells, baseline, folder, error) && write_charts(&summary, error);
}
