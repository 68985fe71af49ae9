/* Keeps text from the wire, or from a file, from being taken for anything but text. */
#pragma once

#include <glib.h>

/* Returns valid UTF-8 in which stray bytes, control characters and invisible formatting
 * characters are spelt \xNN. A negative `length` means up to the NUL. The caller frees it. */
char *text_printable(const char *bytes, gssize length);

/* Appends valid UTF-8 as a JSON string, or null for NULL. */
void text_append_json(GString *out, const char *text);

/* Appends any bytes as ASCII for the inside of a JSON string, taking them for Latin-1. */
void text_append_json_latin1(GString *out, const char *bytes, size_t length);

/* Appends a CSV field, which no spreadsheet takes for a formula. NULL is an empty field. */
void text_append_csv(GString *out, const char *text);
