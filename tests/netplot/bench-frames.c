/* Times frames of 1920 x 1080 at every zoom, for traces of 100,000 and of 10 million messages, and
 * prints Markdown. With the paths of a small and a large trace, it compares those instead. */
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/cli.h"
#include "tests/netplot/sample.h"

enum {
	SMALL = 100000,
	LARGE = 10000000,
	FRAMES = 21,
};

static double
cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static size_t
heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static int
compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Frames are spread along the trace, so that none finds the last one's rows in cache. */
static double
frame_ms(const Document *document, double span_s, int turn)
{
	double length_s = document->timeline->extent.high, start = cpu_ms(), from_s;
	Layout layout;

	span_s = fmin(span_s, length_s);
	from_s = (length_s - span_s) * (turn + 0.5) / FRAMES;
	cairo_surface_destroy(
		sample_render(document, (View){ .zoom.x = { from_s, from_s + span_s } }, &layout));
	return cpu_ms() - start;
}

static double
median(double *times)
{
	qsort(times, FRAMES, sizeof(*times), compare_doubles);
	return times[FRAMES / 2];
}

/* A zoom level is either a span of time or a share of the whole, so both are tried. */
static void
compare(const char *name, const Document *small, const Document *large, size_t large_bytes)
{
	const Report *report = large->timeline->report;
	double length_s = large->timeline->extent.high, slowest = 0, worst[2] = { 0 };

	for (int level = 0; length_s / pow(4, level) > 1e-3; level++) {
		double share = pow(4, -level), times[3][FRAMES];

		for (int turn = 0; turn < FRAMES; turn++) {
			times[0][turn] = frame_ms(small, share * length_s, turn);
			times[1][turn] =
				frame_ms(small, share * small->timeline->extent.high, turn);
			times[2][turn] = frame_ms(large, share * length_s, turn);
		}
		g_debug("%.4f s: %.1f ms, against %.1f and %.1f", share * length_s,
		        median(times[2]), median(times[0]), median(times[1]));
		slowest = fmax(slowest, median(times[2]));
		for (int i = 0; i < 2; i++)
			worst[i] = fmax(worst[i], median(times[2]) / median(times[i]));
	}
	printf("| %s | %.1f ms | %.2f | %.2f | %.0f |\n", name, slowest, worst[0], worst[1],
	       (double)large_bytes / (report->requests.value + report->replies.value +
	                              report->events.value + report->errors.value));
	fflush(stdout);
}

static Document *
open_path(const char *path)
{
	g_autoptr(GError) error = NULL;
	Document *document =
		document_open((const char *[]){ path, NULL }, (DocumentReading){ 0 }, &error);

	if (!document)
		exit(cli_failure(error));
	return document;
}

static Document *
open_sized(Sample sample, unsigned n_messages)
{
	sample.turns = n_messages / (sample.burst + 2);
	return sample_open(sample);
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		Sample sample;
	} shapes[] = {
		{ "Round trips alone", { .connections = 1 } },
		{ "Drawing, 60 requests a packet", { .connections = 1, .burst = 59 } },
		{ "Round trips on 4 connections", { .connections = 4 } },
		{ "2,000 connections at once", { .connections = 2000, .burst = 8 } },
	};

	g_set_prgname("bench-frames");
	puts("| Trace | Slowest frame | Worst ratio, same span | Worst ratio, same share | Bytes a "
	     "message |\n"
	     "|---|---|---|---|---|");
	for (size_t i = 0; i < (argc == 3 ? 1 : G_N_ELEMENTS(shapes)); i++) {
		g_autoptr(Document) small =
			argc == 3 ? open_path(argv[1]) : open_sized(shapes[i].sample, SMALL);
		size_t before = heap_bytes();
		g_autoptr(Document) large =
			argc == 3 ? open_path(argv[2]) : open_sized(shapes[i].sample, LARGE);

		compare(argc == 3 ? large->title : shapes[i].name, small, large,
		        heap_bytes() - before);
	}
	return EXIT_SUCCESS;
}
