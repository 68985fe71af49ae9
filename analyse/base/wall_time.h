/* Dates and times of day, as people type and read them. The zone is the reader's own. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A part that was not typed is 0. */
typedef struct {
	int year, month, day;
	int weekday; /* 1 for Monday */
	bool has_time, has_zone;
	int hour, minute;
	double second;
	int zone_s; /* east of UTC */
} WallTime;

/* "14:05", "2:05pm", "yesterday 14:05", "Mon 4 Jan 14:05:30", "2027-01-04T14:05Z" and the like. */
bool wall_time_parse(const char *text, WallTime *time, GError **error);

/* Finds the moments that the two ends of a range mean in a trace that runs from `first_ns` to
 * `last_ns`. Either end may be NULL, and its moment is then left alone. A date alone stands for the
 * whole day. Fails if several days fit, or none. */
bool wall_time_place(const WallTime *from, const WallTime *to, int64_t first_ns, int64_t last_ns,
                     int64_t *from_ns, int64_t *to_ns, GError **error);

/* The caller frees each of these. `format` is that of g_date_time_format(). */
char *wall_time_format(int64_t time_ns, const char *format);
/* "2027-01-04T14:05:30.250000+01:00"; NULL for 0. */
char *wall_time_iso(int64_t time_ns);
/* "Mon 2027-01-04 14:05:30 to 14:15:30 CET" */
char *wall_time_span(int64_t begin_ns, int64_t end_ns);
