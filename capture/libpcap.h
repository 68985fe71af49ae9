/* libpcap, loaded when it is first needed. It brings D-Bus, systemd and their libraries with it,
 * which would double the time that xcap takes to start a command or to open a file. */
#pragma once

#include <glib.h>
#include <pcap/pcap.h>

#define LIBPCAP_FUNCTIONS(X)                                                                       \
	X(activate)                                                                                \
	X(close)                                                                                   \
	X(compile)                                                                                 \
	X(create)                                                                                  \
	X(datalink)                                                                                \
	X(datalink_val_to_name)                                                                    \
	X(dispatch)                                                                                \
	X(freecode)                                                                                \
	X(get_selectable_fd)                                                                       \
	X(geterr)                                                                                  \
	X(set_buffer_size)                                                                         \
	X(set_datalink)                                                                            \
	X(set_promisc)                                                                             \
	X(set_timeout)                                                                             \
	X(set_tstamp_precision)                                                                    \
	X(setfilter)                                                                               \
	X(setnonblock)                                                                             \
	X(stats)

typedef struct {
#define DECLARE(name) __typeof__(pcap_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
	LIBPCAP_FUNCTIONS(DECLARE)
#undef DECLARE
} Libpcap;

const Libpcap *libpcap_load(GError **error);
