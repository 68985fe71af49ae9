/* The bytes of a capture file or pipe, decompressed if their content is gzip or zstd. */
#pragma once

#include <glib.h>

#include "common/slice.h"

typedef struct Input Input;

/* Called before each read from a pipe, and four times a second while it is silent. Returning false
 * ends the input there. */
typedef struct {
	bool (*keep_reading)(void *data);
	void *data;
} InputWatcher;

/* "-" is standard input. */
Input *input_open(const char *path, InputWatcher watcher, GError **error);
/* Borrows the bytes. */
Input *input_new_for_bytes(const uint8_t *bytes, size_t length);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* The bytes ahead, valid until the next peek: at least `length`, unless the input ends first.
 * Memory grows only with the bytes that really come. */
Slice input_peek(Input *input, size_t length);
/* Passes over bytes that have been peeked at. */
void input_skip(Input *input, size_t length);

/* Why the input ended before its time, or NULL. */
const char *input_problem(const Input *input);
/* Whether opening the path again would give the same bytes. */
bool input_is_repeatable(const Input *input);
