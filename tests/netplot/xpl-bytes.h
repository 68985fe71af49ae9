/* Reads xplot's language from memory. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "netplot/xpl/xpl.h"

static inline bool
xpl_parse(Xpl *xpl, const char *bytes, size_t length, GError **error)
{
	int fd = memfd_create("xpl", MFD_CLOEXEC);

	g_assert_cmpint(pwrite(fd, bytes, length, 0), ==, length);
	return xpl_read(xpl, gzdopen(fd, "r"), error);
}
