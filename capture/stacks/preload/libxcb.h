/* Finds the real libxcb behind our hooks.
 *
 * It may have come by dlopen(), out of reach of RTLD_NEXT, and a process may hold several copies,
 * as Python wheels bring their own. A connection must stay with the copy that made it. */
#pragma once

#include <xcb/xcb.h>
#include <xcb/xcbext.h>

/* The last two are NULL before libxcb 1.14. */
#define LIBXCB_FUNCTIONS(X)                                                                        \
	X(connect)                                                                                 \
	X(connect_to_display_with_auth_info)                                                       \
	X(connect_to_fd)                                                                           \
	X(writev)                                                                                  \
	X(wait_for_reply)                                                                          \
	X(wait_for_reply64)                                                                        \
	X(request_check)                                                                           \
	X(get_file_descriptor)                                                                     \
	X(total_read)                                                                              \
	X(total_written)

typedef struct {
#define DECLARE(name) __typeof__(xcb_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
	LIBXCB_FUNCTIONS(DECLARE)
#undef DECLARE
} Libxcb;

/* The copy that the code at `caller` would have reached without us. */
Libxcb libxcb_for_caller(const void *caller);

void libxcb_remember(xcb_connection_t *connection, const Libxcb *libxcb);
Libxcb libxcb_for_connection(xcb_connection_t *connection, const void *caller);
