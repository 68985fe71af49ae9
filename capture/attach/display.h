/* Asks a display what a recording from the start would have learnt from the program's own requests.
 */
#pragma once

#include "capture/recorder.h"
#include "capture/relay/display.h"

typedef struct {
	X11ServerSetup setup; /* without a range of ids */
	GArray *extensions;   /* for extensions_assume() */
	GPtrArray *atoms;     /* their names, by number */
	GArray *windows;      /* TraceWindow, parents first */
} DisplayFacts;

/* `port` stands for the display in the recorder. */
DisplayFacts *display_facts_ask(const RealDisplay *display, uint16_t port, GError **error);
void display_facts_free(DisplayFacts *facts);

/* Tells the recorder of the setup, and of the atoms and windows unless it has been told before. */
void display_facts_assume(DisplayFacts *facts, RecorderConnection *connection);
