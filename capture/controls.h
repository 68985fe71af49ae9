/* What every live recording does on the default main context: it flushes and rotates its trace,
 * takes marks and pauses, and shows a status line. */
#pragma once

#include "capture/recording.h"

typedef struct Controls Controls;

/* `lag_ns` is how long traffic may take to reach the recorder. A mark waits for that traffic. */
Controls *controls_new(Recording *recording, int64_t lag_ns);
void controls_free(Controls *controls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Controls, controls_free)

/* Has SIGINT, SIGTERM and SIGHUP set `*stopped`. The handlers stay to the end, so that a second
 * Ctrl-C cannot cut the trace short. */
void controls_catch_stop_signals(bool *stopped);

/* Sets a mark at this moment. */
void controls_mark(Controls *controls, TraceMarkKind mark);

/* When xcap last went on after being stopped, by the monotonic clock; or 0. */
int64_t controls_continued_ns(void);

/* Writes the marks that were set by this time. Call it ahead of each packet. */
void controls_advance(Controls *controls, int64_t time_ns);
