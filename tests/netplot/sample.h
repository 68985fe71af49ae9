/* Made-up traces of any size, whose contents are known in advance. */
#pragma once

#include "netplot/document.h"

enum {
	SAMPLE_RTT_NS = 20000000,
};

/* Connections take turns. In each turn the client sends `burst` PolyFillRectangles and a query in
 * one packet, and waits for the reply. The query is InternAtom, and every fourth turn GetProperty.
 */
typedef struct {
	unsigned turns, connections, burst;
	bool troubled;      /* the middle turn has an error, a retransmission and a hole */
	unsigned wild_seed; /* unless 0, times, lengths and numbers are absurd and out of order */
	const char *text;   /* the program's name and the atom's; NULL for plain ones */
	const char *marks;  /* one a second after each of the first turns: m, p, r, or . for none */
	const char *keys;   /* a press in each of the first turns: a, or A with a modifier; or . for
	                       none */
	bool undecoded;     /* a stretch of requests was lost */
	bool brief;         /* one connection is open at a time, and messages have no arguments */
} Sample;

Document *sample_open(Sample sample);
/* The path of a new trace, which the caller removes and frees. */
char *sample_write(Sample sample);

/* Draws at 1920 x 1080, in the light theme. */
cairo_surface_t *sample_render(const Document *document, View view, Layout *layout);
/* How many pixels of a box are exactly this colour. */
int count_pixels(cairo_surface_t *image, PlotBox box, Colour colour);
