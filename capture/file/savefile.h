/* Reads the frames of a pcap or pcapng file in place. libpcap would copy each of them, and refuses
 * a pcapng whose interfaces differ. */
#pragma once

#include "capture/file/feed.h"
#include "capture/net/frame.h"

enum {
	SAVEFILE_INTERFACE_BITS = 16,
};

typedef struct Savefile Savefile;

/* Takes the feed, also on failure. */
Savefile *savefile_new(Feed *feed, GError **error);
void savefile_free(Savefile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Savefile, savefile_free)

/* The frame is valid until the next call. Returns false at the end, or at damage. */
bool savefile_next(Savefile *file, Frame *frame);

/* After the last frame: why the file ended before its time, or NULL. */
const char *savefile_problem(const Savefile *file);
/* After the last frame: the packets that the capture dropped, or -1 if the file does not say. */
int64_t savefile_dropped(const Savefile *file);
