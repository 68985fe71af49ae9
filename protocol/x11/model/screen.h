/* What a server's setup says of one screen. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	X11_MAX_SCREENS = 16, /* as in Xorg; further screens are ignored */
};

typedef struct {
	uint32_t root, root_visual, default_colormap;
	uint16_t width, height;
	bool true_colour; /* the root visual's class */
} X11Screen;
