/* A terminal that is redrawn in place. */
#pragma once

#include <stdbool.h>

typedef struct LiveScreen LiveScreen;

/* NULL if standard output is no terminal that can move its cursor. Keys are read from the
 * controlling terminal, since standard input may be the trace. */
LiveScreen *live_screen_new(void);
void live_screen_free(LiveScreen *screen);

int live_screen_height(const LiveScreen *screen);
/* Shows lines of printable UTF-8, as far as they fit; the first stands out. */
void live_screen_show(LiveScreen *screen, const char *text);
/* Takes the keys that were typed. Returns false if the user wants to leave. */
bool live_screen_poll(LiveScreen *screen);
