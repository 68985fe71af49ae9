/* Puts xcapanalyse's report and netplot's pictures on one page. Each picture is there twice, wide
 * and narrow, and the style shows the one that suits the screen. */
#include "netplot/html.h"

#include "analyse/base/wall_time.h"
#include "analyse/output/formats.h"
#include "common/output.h"
#include "netplot/figure/flame.h"
#include "netplot/model/describe.h"

enum {
	WIDE = 960,
	NARROW = 380,
	PLOT_HEIGHT = 190, /* with its heading */
	OTHER_HEIGHT = 190,
};

static const char style[] =
	"*{box-sizing:border-box}\n"
	"body{margin:0 auto;max-width:992px;padding:24px 16px;font:15px/1.5 system-ui,sans-serif;"
	"color:var(--text);background:var(--paper);overflow-wrap:anywhere}\n"
	"h1{font-size:1.7em;line-height:1.2;margin:0}\n"
	"header{margin-bottom:20px;padding-bottom:14px;border-bottom:3px solid var(--key)}\n"
	"h2{font-size:1.15em;margin:30px 0 8px;break-after:avoid}\n"
	"p{margin:6px 0}\n"
	".strong{font-size:1.15em;font-weight:600}\n"
	".faint,summary,th,footer{color:var(--muted);font-size:.9em}\n"
	".warning{border-left:4px solid var(--alarm);padding:4px 12px;background:var(--band)}\n"
	"pre{margin:10px 0 2px;padding:6px 10px;border-radius:4px;background:var(--band);"
	"white-space:pre-wrap}\n"
	".table{overflow-x:auto}\n"
	"table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
	"th,td{padding:5px 14px 5px 0;text-align:right;vertical-align:top;white-space:nowrap;"
	"border-bottom:1px solid var(--line)}\n"
	"th{font-size:.8em;font-weight:600}\n"
	"tr{break-inside:avoid}\n"
	".left{text-align:left}\n"
	".prose{width:100%}\n"
	".prose td:first-child:not(.left){min-width:5em;font-weight:600}\n"
	".prose .left:last-child{white-space:normal;width:100%;padding-right:0}\n"
	"td small{display:block;font-size:.9em;color:var(--muted)}\n"
	"summary{cursor:pointer;padding:5px 0}\n"
	"figure{margin:0;break-inside:avoid}\n"
	"svg{display:block;width:100%;height:auto}\n"
	".narrow{display:none}\n"
	"footer{margin-top:30px;padding-top:10px;border-top:1px solid var(--line)}\n"
	"@media screen and (max-width:640px){body{padding:16px 10px;font-size:14px}"
	".wide{display:none}.narrow{display:block}"
	".prose tr{display:flex;flex-wrap:wrap;padding:5px 0;border-bottom:1px solid var(--line)}"
	".prose .titles{display:none}"
	"td[data-title]::before{content:attr(data-title) ' ';font-size:.7em;color:var(--muted)}"
	".prose td:first-child:not(.left){min-width:0}"
	".prose td{border:0;padding:0 12px 0 0;text-align:left;white-space:normal}"
	".prose .left:last-child{flex-basis:100%}}\n"
	"@media print{body{font-size:10pt;padding:0}details{display:none}}\n";

typedef struct {
	const Document *document;
	View view;
} PagePlot;

static void
draw_plot(PlotCanvas *canvas, void *data)
{
	const PagePlot *plot = data;
	Layout layouts[2];

	document_draw(canvas, plot->document, &plot->view, layouts);
}

static void
add_figure(GString *out, const Theme *theme, int height, CanvasPainter paint, void *data)
{
	for (int narrow = 0; narrow < 2; narrow++) {
		g_autoptr(GString) svg = g_string_new(NULL);

		picture_encode(svg,
		               &(Picture){ FORMAT_SVG, narrow ? NARROW : WIDE, height, 1, theme },
		               paint, data);
		g_string_append_printf(out, "<figure class=\"%s\">%s</figure>\n",
		                       narrow ? "narrow" : "wide", strstr(svg->str, "<svg") ?: "");
	}
}

static void
add_plot(Page *page, const Document *document, const View *view, const Theme *theme)
{
	PagePlot plot = { document, *view };
	int height =
		OTHER_HEIGHT + PLOT_HEIGHT * __builtin_popcount(view->panels >> PANEL_ROUND_TRIPS);

	plot.view.standalone = plot.view.untitled = plot.view.anonymous = true;
	page_heading(page, "The run, %s",
	             document->timeline->predicted ? "as predicted" : "as recorded");
	page_paragraph(
		page, INK_FAINT,
		"A steady ramp of round trips is a program that asks, waits and asks again.%s",
		view->panels >> PANEL_REQUESTS
			? " A long slope of bytes is one that fills the link."
			: "");
	add_figure(page->out, theme, document->before ? 2 * height - OTHER_HEIGHT / 2 : height,
	           draw_plot, &plot);
}

/* A local trace is nearly all idle, so the page also shows it on the link that its costs are for.
 */
static void
add_plots(Page *page, const Document *document, const View *view, const Theme *theme)
{
	const Report *report = document->timeline->report;
	g_autoptr(Document) there = NULL;

	if (!document->timeline->predicted && !report->cost_link_is_own && !document->before)
		there = document_reread(document, (DocumentReading){ .link = &report->cost_link },
		                        NULL);
	if (there)
		add_plot(page, there,
		         &(View){
				 .zoom.x = timeline_from_recorded(there->timeline, view->zoom.x),
				 .panels = (view->panels &
		                            (1 << PANEL_STATES | 1 << PANEL_ROUND_TRIPS))
		                                   ?: view->panels,
				 .connection =
					 timeline_counterpart(there->timeline, view->connection),
				 .without_actions = view->without_actions,
			 },
		         theme);
	add_plot(page, document, view, theme);
}

static void
add_flame(Page *page, const Report *report, const Theme *theme)
{
	g_autoptr(GArray) flame = flame_new(report, NULL);
	g_autofree char *link = report_link_words(&report->cost_link);

	if (!flame->len)
		return;
	page_heading(page, "Callers, by their cost with %s", link);
	page_paragraph(
		page, INK_FAINT,
		"Each function stands above those that it calls, and the request is in blue.");
	add_figure(page->out, theme, flame_height(flame), flame_draw, flame);
}

static void
add_head(Page *page, const Timeline *timeline, const Theme *theme)
{
	const Report *report = timeline->report;
	g_autofree char *date = wall_time_format(report->origin_ns, "%F");
	g_autofree char *link = link_to_string(&report->cost_link);
	g_autofree char *title =
		g_markup_printf_escaped("%s over a network", report->program ?: "An X program");

	g_string_append_printf(
		page->out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
		"<title>%s</title>\n<style>\n"
		":root{--text:#%06x;--paper:#%06x;--muted:#%06x;--line:#%06x;--band:#%06x;--key:#%"
		"06x;--alarm:#%06x}\n"
		"%s</style>\n<header><h1>%s</h1>\n",
		title, theme->foreground, theme->background, theme->muted, theme->panel,
		theme->grid, theme->round_trip, theme->alarm, style, title);
	page_paragraph(page, INK_FAINT, "Recorded on %s · %s %s", date,
	               report->cost_link_is_own ? "on a link of" : "predicted for", link);
	g_string_append(page->out, "</header>\n");
}

bool
html_write(const Document *document, const View *view, const Theme *theme, const char *path,
           GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_auto(RangeReports) reports = { 0 };
	Page page = page_in_memory(out, true);
	Range range = view->zoom.x;

	if (!document_analyse(document, range, view->connection, NULL, NULL, &reports, error))
		return false;
	add_head(&page, document->timeline, theme);
	if (range_is_set(range))
		page_paragraph(&page, INK_FAINT, "This page is about the part from %s to %s.",
		               TIME(fmax(range.low, 0)), TIME(range.high));
	if (reports.before) {
		compare_page(&page, reports.before, reports.report);
		add_plot(&page, document, view, theme);
		page_heading(&page, "After the change");
	}

	unsigned shown = text_first_screen(&page, reports.report, G_MAXUINT);

	text_remedies(&page, reports.report);
	text_actions(&page, reports.report, G_MAXUINT);
	if (!reports.before)
		add_plots(&page, document, view, theme);
	add_flame(&page, reports.report, theme);
	text_findings(&page, reports.report, shown);
	text_states(&page, reports.report);
	text_round_trips(&page, reports.report);
	g_string_append(out,
	                "<footer>Made by netplot, of xcap " XCAP_VERSION
	                ". This page holds nothing that was typed or shown.</footer>\n</html>\n");
	return output_save(path, out->str, out->len, error);
}
