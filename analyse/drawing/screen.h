/* Follows the windows that clients make, to tell drawing on the screen from drawing off it. */
#pragma once

#include "analyse/base/catalogue.h"

typedef enum {
	SURFACE_NONE,
	SURFACE_WINDOW, /* or a picture of one */
	SURFACE_TOP_LEVEL,
} Surface;

typedef struct {
	GHashTable *surfaces;
	uint32_t last_id; /* most drawing goes where the last did */
	Surface last_surface;
} Screen;

void screen_init(Screen *screen);
void screen_clear(Screen *screen);

/* Takes a request that makes or destroys a window or picture. */
void screen_update(Screen *screen, const TraceConnection *connection, const TraceMessage *request,
                   const Entry *entry);

Surface screen_surface(Screen *screen, const TraceConnection *connection, uint32_t id);
