/* Whether two screenshots show the same window, wherever it is and however it was sent. */
#include "lab/advise_look.h"

#include <cairo.h>

#include "lab/screen.h"

/* Another font or a missing tool bar changes a window's size and detail by less than this. */
#define SIZE_FACTOR 2.0
/* And it leaves more than this share of its pixels with the colours that they had. */
#define SAME_COLOURS 0.6

/* Two bits of each of red, green and blue. */
static unsigned
coarse_colour(uint32_t pixel)
{
	return (pixel >> 18 & 0x30) | (pixel >> 12 & 0x0c) | (pixel >> 6 & 0x03);
}

ScreenLook
look_at(const char *path)
{
	cairo_surface_t *image = cairo_image_surface_create_from_png(path);
	const uint8_t *data = cairo_image_surface_get_data(image);
	int width = cairo_image_surface_get_width(image);
	size_t stride = cairo_image_surface_get_stride(image);
	ScreenLook look = { 0 };

	for (int y = 0; data && y < cairo_image_surface_get_height(image); y++) {
		const uint32_t *row = (const uint32_t *)(data + y * stride);

		for (int x = 0; x < width; x++) {
			look.edges += x > 0 && screen_looks_different(row[x], row[x - 1]);
			if (screen_looks_different(row[x], 0)) {
				look.area++;
				look.colours[coarse_colour(row[x])]++;
			}
		}
	}
	cairo_surface_destroy(image);
	return look;
}

const char *
look_difference(const ScreenLook *look, const ScreenLook *expected)
{
	double shared = 0;

	if (look->area * SIZE_FACTOR < expected->area)
		return "its window is black, missing or much smaller";
	if (look->edges * SIZE_FACTOR < expected->edges)
		return "its window is blank, or partly so";
	for (int i = 0; i < LOOK_COLOURS; i++)
		shared += MIN((double)look->colours[i] / MAX(look->area, 1),
		              (double)expected->colours[i] / MAX(expected->area, 1));
	if (look->area > expected->area * SIZE_FACTOR || (expected->area && shared < SAME_COLOURS))
		return "it shows a different window";
	return NULL;
}
