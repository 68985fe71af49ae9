/* The colours of every picture. The hues follow Okabe and Ito's palette. */
#include "netplot/draw/theme.h"

const Theme theme_light = {
	.background = 0xffffff,
	.panel = 0xe9ecf0,
	.grid = 0xedeff2,
	.frame = 0xb9c0c9,
	.foreground = 0x1f2630,
	.muted = 0x626c79,
	.accent = 0x6f42c1,
	.round_trip = 0x0072b2,
	.event_wait = 0x7cc6ee,
	.congested = 0xe69f00,
	.window_closed = 0xb85c91,
	.ack = 0x4fb99c,
	.window = 0xa3abb6,
	.alarm = 0xc93a00,
	.series = { 0x0072b2, 0xd55e00, 0x009e73, 0xb85c91, 0xb88a00, 0x3a9fd8 },
};

const Theme theme_dark = {
	.background = 0x1b1e23,
	.panel = 0x30353d,
	.grid = 0x282c33,
	.frame = 0x505863,
	.foreground = 0xe6e9ee,
	.muted = 0x9aa4b1,
	.accent = 0xc3a6ff,
	.round_trip = 0x3d9be0,
	.event_wait = 0xb5e2fa,
	.congested = 0xf0b429,
	.window_closed = 0xdb8cba,
	.ack = 0x2a9678,
	.window = 0x6f7885,
	.alarm = 0xff7043,
	.series = { 0x3d9be0, 0xf58a3c, 0x2fc79b, 0xdb8cba, 0xe8d44d, 0xa5dbf8 },
};

Colour
theme_tint(const Theme *theme, Colour colour, double strength)
{
	Colour tint = 0;

	for (int shift = 0; shift < 24; shift += 8) {
		double from = (theme->background >> shift) & 0xff, to = (colour >> shift) & 0xff;

		tint |= (Colour)(from + (to - from) * strength) << shift;
	}
	return tint;
}
