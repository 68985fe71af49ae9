/* The colours of every picture, chosen to stay apart for colour-blind readers. */
#pragma once

#include <stdint.h>

typedef uint32_t Colour; /* 0xRRGGBB */

enum {
	THEME_SERIES = 6,
};

typedef struct {
	Colour paper, panel, grid, frame;
	Colour ink, muted, accent;
	Colour round_trip, event_wait, congested, window_closed;
	Colour ack, window, alarm;
	Colour series[THEME_SERIES];
} Theme;

extern const Theme theme_light, theme_dark;

/* `colour` thinned towards the theme's paper, of which a `strength` of 0 leaves nothing else. */
Colour theme_tint(const Theme *theme, Colour colour, double strength);
