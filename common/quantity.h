/* Numbers with units, as people type and read them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* `bare` is the unit of a number typed without one, such as "s"; NULL demands a unit. */
bool quantity_parse_time(const char *text, const char *bare, int64_t *time_ns, GError **error);
bool quantity_parse_rate(const char *text, double *rate_bps, GError **error);
/* As in coreutils: kB, MB and GB count in 1000s; K, M, G, KiB, MiB and GiB in 1024s. */
bool quantity_parse_size(const char *text, uint64_t *bytes, GError **error);
/* "1%" gives 0.01. A bare number is refused, since it could be a percentage or a fraction. */
bool quantity_parse_share(const char *text, double *share, GError **error);
bool quantity_parse_number(const char *text, double *number, GError **error);
/* "1920x1080", in pixels. */
bool quantity_parse_dimensions(const char *text, int *width, int *height, GError **error);

/* Returned by value, so that `quantity_time(t).text` can be an argument of printf. */
typedef struct {
	char text[32];
} QuantityText;

QuantityText quantity_time(double seconds);  /* 1.6 s, 229 s, 20 ms */
QuantityText quantity_bytes(double bytes);   /* 512 B, 3.1 MB */
QuantityText quantity_rate(double rate_bps); /* 9.6 Mbit/s */
QuantityText quantity_count(uint64_t count); /* 4,918 */
