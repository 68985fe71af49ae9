/* Keeps text from the wire, or from a file, from being taken for anything but text. */
#include "common/text.h"

#include <stdbool.h>
#include <string.h>

#include "common/out.h"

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

static inline void
append_json(GString *out, const char *bytes, size_t length, bool is_utf8)
{
	size_t plain = 0;

	for (size_t i = 0; i < length; i++) {
		guchar byte = bytes[i];
		bool special = byte == '"' || byte == '\\';

		if (!special && byte >= ' ' && (byte < 0x7f || (is_utf8 && byte > 0x7f)))
			continue;
		out_bytes(out, bytes + plain, i - plain);
		g_string_append_printf(out, special ? "\\%c" : "\\u%04x", byte);
		plain = i + 1;
	}
	out_bytes(out, bytes + plain, length - plain);
}

void
text_append_json(GString *out, const char *text)
{
	if (!text) {
		out_text(out, "null");
		return;
	}
	out_text(out, "\"");
	append_json(out, text, strlen(text), true);
	out_text(out, "\"");
}

void
text_append_json_latin1(GString *out, const char *bytes, size_t length)
{
	append_json(out, bytes, length, false);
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
