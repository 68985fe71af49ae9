/* A source of traces for tests: descriptors, read in turn from where they stand. */
#pragma once

#include <unistd.h>

#include "protocol/trace/reader.h"

typedef struct {
	const int *fds;
	size_t count;
} Descriptors;

static inline gssize
descriptors_read(void *data, void *buffer, size_t size, GError **error)
{
	for (Descriptors *left = data; left->count; left->fds++, left->count--) {
		gssize length = read(*left->fds, buffer, size);

		g_assert_cmpint(length, >=, 0);
		if (length)
			return length;
	}
	return 0;
}
