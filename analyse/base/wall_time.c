/* Dates and times of day, as people type and read them. */
#include "analyse/base/wall_time.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/cli.h"
#include "common/units.h"

#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)

enum {
	MOST_DAYS = 4000, /* that are searched for a time without a full date */
};

static GDateTime *
local_time(int64_t time_ns)
{
	return g_date_time_new_from_unix_local(time_ns / SECOND);
}

char *
wall_time_format(int64_t time_ns, const char *format)
{
	g_autoptr(GDateTime) whole = local_time(time_ns);
	g_autoptr(GDateTime) time = g_date_time_add(whole, time_ns % SECOND / MICROSECOND);

	return g_date_time_format(time, format);
}

char *
wall_time_iso(int64_t time_ns)
{
	char format[32];

	g_snprintf(format, sizeof(format), "%%FT%%T.%06d%%:z",
	           (int)(time_ns % SECOND / MICROSECOND));
	return time_ns ? wall_time_format(time_ns, format) : NULL;
}

char *
wall_time_span(int64_t begin_ns, int64_t end_ns)
{
	g_autofree char *begin = wall_time_format(begin_ns, "%a %F %T");
	g_autofree char *end = wall_time_format(end_ns, "%a %F %T %Z");
	size_t date = strlen("Mon 2027-01-04 ");

	return g_strdup_printf("%s to %s", begin, end + (strncmp(begin, end, date) ? 0 : date));
}

static double
matched_number(const GMatchInfo *match, const char *name)
{
	g_autofree char *text = g_match_info_fetch_named(match, name);

	return text && *text ? g_ascii_strtod(g_strdelimit(text, ",", '.'), NULL) : NAN;
}

static char
matched_letter(const GMatchInfo *match, const char *name)
{
	g_autofree char *text = g_match_info_fetch_named(match, name);

	return text ? *text : 0;
}

/* Blanks out the time of day in `words`. Returns false if there is one that no clock shows. */
static bool
take_time_of_day(char *words, WallTime *time)
{
	g_autoptr(GRegex) regex = g_regex_new(
		"(?:(?<=\\d)[t_]|\\bat |(?<![\\d:]))(?<h>\\d\\d?)(?=:|(?:\\.\\d\\d)? ?[ap]\\.?m)"
		"(?:[:.](?<m>\\d\\d)(?::(?<s>\\d\\d(?:[.,]\\d+)?))?)? ?(?:(?<half>[ap])\\.?m\\.?)? "
		"?"
		"(?<utc>z|utc|gmt)?(?:(?<sign>[-+])(?<zh>\\d\\d?):?(?<zm>\\d\\d)?)?",
		0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	int begin, end;

	if (!g_regex_match(regex, words, 0, &match))
		return true;

	char half = matched_letter(match, "half"), sign = matched_letter(match, "sign");
	int hour = matched_number(match, "h");

	time->has_time = true;
	time->hour = half ? hour % 12 + 12 * (half == 'p') : hour;
	time->minute = fmax(matched_number(match, "m"), 0);
	time->second = fmax(matched_number(match, "s"), 0);
	time->has_zone = sign || matched_letter(match, "utc");
	time->zone_s = (sign == '-' ? -60 : 60) * (60 * fmax(matched_number(match, "zh"), 0) +
	                                           fmax(matched_number(match, "zm"), 0));
	g_match_info_fetch_pos(match, 0, &begin, &end);
	memset(words + begin, ' ', end - begin);
	return (!half || hour <= 12) && time->minute < 60 && time->second < 60 &&
	       abs(time->zone_s) < 24 * 3600 &&
	       (hour < 24 || (hour == 24 && !time->minute && !time->second));
}

static bool
scan_date(const char *words, const char *format, WallTime *time)
{
	struct tm parts = { .tm_year = -1900, .tm_mon = -1 };
	const char *rest = strptime(words, format, &parts);

	if (!rest || *rest || (strchr(format, 'Y') && (parts.tm_year < 70 || parts.tm_year > 200)))
		return false;
	time->year = parts.tm_year + 1900;
	time->month = parts.tm_mon + 1;
	time->day = parts.tm_mday;
	return g_date_valid_dmy(time->day, time->month, time->year ?: 2000);
}

/* `words` holds letters, digits and single spaces. */
static bool
parse_date(const char *words, const char *text, WallTime *time, GError **error)
{
	static const char *const formats[] = { "%Y %m %d", "%d %b %Y", "%b %d %Y",
		                               "%Y %b %d", "%d %b",    "%b %d" };
	struct tm parts = { 0 };
	const char *after_weekday = strptime(words, "%a ", &parts);
	WallTime month_first = *time;

	if (after_weekday)
		month_first.weekday = time->weekday = parts.tm_wday ?: 7;
	words = after_weekday ?: words;
	if (g_str_equal(words, "today") || g_str_equal(words, "yesterday")) {
		g_autoptr(GDateTime) now = g_date_time_new_now_local();
		g_autoptr(GDateTime) day = g_date_time_add_days(now, -(*words == 'y'));

		g_date_time_get_ymd(day, &time->year, &time->month, &time->day);
		return true;
	}
	if (!*words && (time->has_time || time->weekday))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (scan_date(words, formats[i], time))
			return true;
	if (!scan_date(words, "%m %d %Y", &month_first))
		month_first.month = 0;
	/* Nobody who parts a date with dots puts the month first. */
	if (scan_date(words, "%d %m %Y", time))
		return !month_first.month || month_first.month == time->month ||
		       g_regex_match_simple("\\d\\.\\d+\\.\\d{4}", text, 0, 0) ||
		       fail(error, "'%s' could be %d-%02d-%02d or %d-%02d-%02d; write one of those",
		            text, time->year, time->month, time->day, time->year, time->day,
		            time->month);
	*time = month_first;
	return time->month ||
	       fail(error, "'%s' is not a time such as 1.5s, 14:05 or 2027-01-04 14:05", text);
}

bool
wall_time_parse(const char *text, WallTime *time, GError **error)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_autofree char *plain = g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC);
	g_autofree char *lower = g_ascii_strdown(plain, -1);

	*time = (WallTime){ 0 };
	if (!take_time_of_day(lower, time))
		return fail(error, "'%s' is not a time of day", text);

	/* As date(1) and our own reports write the local zone. */
	g_autofree char *zone = wall_time_format(g_get_real_time() * MICROSECOND, "%Z");
	g_autofree char *quoted = g_regex_escape_string(zone, -1);
	g_autofree char *pattern = g_strdup_printf(
		"(?:[-\\s,./]|(?<=\\d)(?:st|nd|rd|th)\\b|\\bof\\b|\\b%s\\b)+", quoted);
	g_auto(GStrv) parts = g_regex_split_simple(pattern, lower, G_REGEX_CASELESS, 0);
	g_autofree char *words = g_strstrip(g_strjoinv(" ", parts));

	return parse_date(words, valid, time, error);
}

/* The moment that `time` means on the day, or 0 if it names another. */
static int64_t
moment_on(const WallTime *time, GDateTime *day, bool is_end)
{
	int year = time->year, month = time->month, date = time->day;

	if (!year) {
		g_date_time_get_ymd(day, &year, &month, &date);
		if ((time->month && (time->month != month || time->day != date)) ||
		    (time->weekday && time->weekday != g_date_time_get_day_of_week(day)))
			return 0;
	}

	g_autoptr(GDateTime) moment =
		(time->has_zone ? g_date_time_new_utc : g_date_time_new_local)(
			year, month, date, time->hour % 24, time->minute, 0);
	g_autoptr(GDateTime) later =
		g_date_time_add_days(moment, time->hour == 24 || (is_end && !time->has_time));

	return (g_date_time_to_unix(later) - time->zone_s) * SECOND + llround(time->second * 1e9);
}

/* The moments that `time` may mean on the trace's days and those beside them, in order. */
static GArray *
list_moments(const WallTime *time, int64_t first_ns, int64_t last_ns, bool is_end)
{
	GArray *moments = g_array_new(TRUE, FALSE, sizeof(int64_t));
	g_autoptr(GDateTime) first = local_time(first_ns);
	int64_t days = time->year ? -1 : MIN((last_ns - first_ns) / DAY + 2, MOST_DAYS);

	for (int i = -1; i <= days; i++) {
		g_autoptr(GDateTime) day = g_date_time_add_days(first, i);
		int64_t moment_ns = moment_on(time, day, is_end);

		if (moment_ns)
			g_array_append_val(moments, moment_ns);
	}
	return moments;
}

static bool
names_a_day(const WallTime *time)
{
	return time->month || time->weekday;
}

bool
wall_time_place(const WallTime *from, const WallTime *to, int64_t first_ns, int64_t last_ns,
                int64_t *from_ns, int64_t *to_ns, GError **error)
{
	g_autoptr(GArray) begins = list_moments(from ?: to, first_ns, last_ns, !from);
	g_autoptr(GArray) ends = list_moments(to ?: from, first_ns, last_ns, to);
	g_autofree char *span = wall_time_span(first_ns, last_ns);
	bool both = from && to, dated = (!from || from->year) && (!to || to->year);
	/* "--from 9:00" suits a trace that began at 9:12, but "--from 1:30" was meant as a length.
	 */
	int64_t slack_ns = both ? 0 : HOUR;
	const int64_t *end = (int64_t *)ends->data;
	int64_t found[2] = { 0 };

	for (const int64_t *begin = (int64_t *)begins->data; *begin; begin++) {
		while (*end && *end < *begin && !dated)
			end++;
		/* "23:50 to 0:10" passes midnight, while "14:10 to 14:00" is a slip. */
		if (!*end || (both && !names_a_day(from) && !names_a_day(to) &&
		              *end - *begin > DAY / 2 && from->hour >= to->hour))
			continue;
		if (!dated && !(both && names_a_day(from) && *end >= first_ns) &&
		    (*begin > last_ns + (from ? 0 : slack_ns) ||
		     *end < first_ns - (to ? 0 : slack_ns)))
			continue;
		/* Of several beginnings for one end, the last is meant. */
		if (found[0] && found[1] != *end) {
			g_autofree char *example = wall_time_format(*begin, "%F %R");

			return fail(
				error,
				"the trace runs from %s, so that time comes more than once; add "
				"the date, as in '%s'",
				span, example);
		}
		found[0] = *begin;
		found[1] = *end;
	}
	if (from)
		*from_ns = found[0];
	if (to)
		*to_ns = found[1];
	return found[0] || fail(error, "the trace runs from %s, and does not hold %s", span,
	                        both ? "that range" : "that time of day");
}
