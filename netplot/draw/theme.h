/* The colours of every picture, chosen to stay apart for colour-blind readers. */
#pragma once

#include <stdint.h>

typedef uint32_t Colour; /* 0xRRGGBB */

enum {
	THEME_SERIES = 6,
};

typedef struct {
	Colour background, panel, grid, frame;
	Colour foreground, muted, accent;
	Colour round_trip, event_wait, congested, window_closed;
	Colour ack, window, alarm;
	Colour series[THEME_SERIES];
} Theme;

extern const Theme theme_light, theme_dark;

/* A mix of `colour` and the background; a `strength` of 0 gives the background. */
Colour theme_tint(const Theme *theme, Colour colour, double strength);
