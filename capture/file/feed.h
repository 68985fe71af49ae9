/* The bytes of a capture file or pipe, decompressed if their content is gzip or zstd. */
#pragma once

#include <glib.h>

#include "common/slice.h"

typedef struct Feed Feed;

/* Called before each read from a pipe, and four times a second while it is silent. Returning false
 * ends the feed there. */
typedef struct {
	bool (*keep_reading)(void *data);
	void *data;
} FeedWatcher;

/* "-" is standard input. */
Feed *feed_open(const char *path, FeedWatcher watcher, GError **error);
void feed_free(Feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feed, feed_free)

/* The bytes ahead, valid until the next peek: at least `length`, unless the feed ends first.
 * Memory grows only with the bytes that really come. */
Slice feed_peek(Feed *feed, size_t length);
/* Passes over bytes that have been peeked at. */
void feed_skip(Feed *feed, size_t length);

/* Why the feed ended before its time, or NULL. */
const char *feed_problem(const Feed *feed);
/* Whether opening the path again would give the same bytes. */
bool feed_is_rereadable(const Feed *feed);
