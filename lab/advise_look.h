/* Whether two screenshots show the same window, wherever it is and however it was sent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	LOOK_COLOURS = 4 * 4 * 4,
};

/* Counts of pixels. The empty screen is black. */
typedef struct {
	uint32_t area;  /* not black */
	uint32_t edges; /* unlike the one to their left: text and lines, which a blank window lacks
	                 */
	uint32_t colours[LOOK_COLOURS];
} ScreenLook;

/* All zero if the PNG cannot be read. */
ScreenLook look_at(const char *path);

/* NULL if they are alike; otherwise what is wrong with `look`. */
const char *look_difference(const ScreenLook *look, const ScreenLook *expected);
