/* Keeps text from the wire, or from a file, from being taken for anything but text. */
#include "common/text.h"

#include <stdbool.h>
#include <string.h>

static bool
is_visible(gunichar character)
{
	return g_unichar_validate(character) && g_unichar_isprint(character) &&
	       g_unichar_type(character) != G_UNICODE_LINE_SEPARATOR &&
	       g_unichar_type(character) != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *
text_printable(const char *bytes, gssize length)
{
	const char *end = bytes + (length < 0 ? strlen(bytes) : (size_t)length);
	GString *out = g_string_sized_new(end - bytes);

	while (bytes < end) {
		const char *next = bytes;

		while (next < end && g_ascii_isprint(*next))
			next++;
		if (next == bytes && is_visible(g_utf8_get_char_validated(bytes, end - bytes)))
			next = g_utf8_next_char(bytes);
		if (next == bytes)
			g_string_append_printf(out, "\\x%02x", (guchar)*next++);
		else
			g_string_append_len(out, bytes, next - bytes);
		bytes = next;
	}
	return g_string_free(out, FALSE);
}

void
text_append_json(GString *out, const char *text)
{
	if (!text) {
		g_string_append(out, "null");
		return;
	}
	g_string_append_c(out, '"');
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			g_string_append_c(out, '\\');
		if (g_ascii_iscntrl(*text))
			g_string_append_printf(out, "\\u%04x", *text);
		else
			g_string_append_c(out, *text);
	}
	g_string_append_c(out, '"');
}

void
text_append_csv(GString *out, const char *text)
{
	if (!text || !*text)
		return;

	bool formula = strspn(text + strspn(text, " "), "=+-@\t\r") > 0;

	if (!formula && !strpbrk(text, ",;\"\r\n")) {
		g_string_append(out, text);
		return;
	}
	g_string_append(out, formula ? "\"'" : "\"");
	for (; *text; text++) {
		if (*text == '"')
			g_string_append_c(out, '"');
		g_string_append_c(out, *text);
	}
	g_string_append_c(out, '"');
}
