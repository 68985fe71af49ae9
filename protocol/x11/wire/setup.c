/* The two halves of connection setup: "Connection Setup" in the protocol's encoding appendix. */
#include "protocol/x11/wire/setup.h"

enum {
	PROTOCOL_MAJOR = 11,
	MAX_AUTHORISATION_NAME = 255,
	FORMAT_SIZE = 8,
	TRUE_COLOR = 4,
};

static const uint32_t part_sizes[] = {
	[X11_SETUP_GENERAL] = 40,
	[X11_SETUP_SCREEN] = 40,
	[X11_SETUP_DEPTH] = 8,
	[X11_SETUP_VISUAL] = 24,
};

static bool
has_version(Slice header)
{
	return slice_u16(header, 2) == PROTOCOL_MAJOR && slice_u16(header, 4) == 0;
}

/* A server will refuse it, but that is worth reporting. With no version to know it by, the unused
 * bytes must be zero. */
static bool
asks_other_version(Slice header)
{
	uint16_t major = slice_u16(header, 2);

	return major > 0 && major <= UINT8_MAX && slice_u16(header, 4) == 0 &&
	       slice_u8(header, 1) == 0 && slice_u16(header, 10) == 0;
}

uint64_t
x11_client_setup_length(Slice *header)
{
	uint8_t order = slice_u8(*header, 0);

	header->little_endian = x11_is_little_endian(order);
	if (!header->little_endian && order != 'B' && order != 'R')
		return 0;
	if (!(has_version(*header) || asks_other_version(*header)) ||
	    slice_u16(*header, 6) > MAX_AUTHORISATION_NAME)
		return 0;
	return X11_CLIENT_SETUP_HEADER + x11_pad(slice_u16(*header, 6)) +
	       x11_pad(slice_u16(*header, 8));
}

uint64_t
x11_server_setup_length(Slice *header, bool order_known)
{
	uint8_t status = slice_u8(*header, 0);
	uint64_t rest;

	if (!order_known)
		header->little_endian = slice_u8(*header, 2) != 0;
	rest = 4 * (uint64_t)slice_u16(*header, 6);

	/* The lengths tell a setup from an error or a reply to request number 11. */
	if (status == X11_SETUP_REFUSED && has_version(*header) &&
	    (order_known || (rest > 0 && rest == x11_pad(slice_u8(*header, 1)))))
		return X11_SERVER_SETUP_HEADER + rest;
	if (status == X11_SETUP_ACCEPTED && has_version(*header) &&
	    rest >= part_sizes[X11_SETUP_GENERAL])
		return X11_SERVER_SETUP_HEADER + rest;
	if (status == X11_SETUP_AUTHENTICATE && order_known)
		return X11_SERVER_SETUP_HEADER + rest;
	return 0;
}

static X11SetupPart
next_in_screen(X11SetupReader *setup)
{
	if (setup->visuals_left > 0) {
		setup->visuals_left--;
		return X11_SETUP_VISUAL;
	}
	if (setup->depths_left > 0) {
		setup->depths_left--;
		return X11_SETUP_DEPTH;
	}
	return setup->screens_left > 0 ? X11_SETUP_SCREEN : X11_SETUP_DONE;
}

static X11SetupPart
read_part(X11SetupReader *setup, Slice part)
{
	X11ServerSetup *server = &setup->server;
	X11Screen *screen = &server->screens[MAX(server->n_screens, 1) - 1];

	switch (setup->part) {
	case X11_SETUP_GENERAL:
		if (slice_u8(part, 0) != X11_SETUP_ACCEPTED)
			break;
		server->resource_base = slice_u32(part, 12);
		server->resource_mask = slice_u32(part, 16);
		server->release = slice_u32(part, 8);
		setup->offset += x11_pad(slice_u16(part, 24)) + FORMAT_SIZE * slice_u8(part, 29);
		setup->screens_left = MIN(slice_u8(part, 28), X11_MAX_SCREENS);
		return next_in_screen(setup);
	case X11_SETUP_SCREEN:
		setup->screens_left--;
		server->screens[server->n_screens++] = (X11Screen){
			.root = slice_u32(part, 0),
			.default_colormap = slice_u32(part, 4),
			.width = slice_u16(part, 20),
			.height = slice_u16(part, 22),
			.root_visual = slice_u32(part, 32),
		};
		setup->depths_left = slice_u8(part, 39);
		return next_in_screen(setup);
	case X11_SETUP_DEPTH:
		setup->visuals_left = slice_u16(part, 2);
		return next_in_screen(setup);
	case X11_SETUP_VISUAL:
		if (slice_u32(part, 0) == screen->root_visual)
			screen->true_colour = slice_u8(part, 4) == TRUE_COLOR;
		return next_in_screen(setup);
	case X11_SETUP_DONE:
		break;
	}
	return X11_SETUP_DONE;
}

void
x11_setup_read(X11SetupReader *setup, X11Chunk chunk, bool little_endian)
{
	while (setup->part != X11_SETUP_DONE && x11_gather(chunk, setup->offset, setup->buffer,
	                                                   &setup->have, part_sizes[setup->part])) {
		setup->offset += setup->have;
		setup->part =
			read_part(setup, (Slice){ setup->buffer, setup->have, little_endian });
		setup->have = 0;
	}
}
