/* Opens a fuzzer's input as a capture file. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "capture/file/savefile.h"

static inline Savefile *
savefile_of_bytes(const uint8_t *bytes, size_t length)
{
	int fd = memfd_create("capture", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	g_assert_cmpint(write(fd, bytes, length), ==, length);

	Feed *feed = feed_open(path, (FeedWatcher){ 0 }, NULL);

	close(fd);
	return savefile_new(feed, NULL);
}
