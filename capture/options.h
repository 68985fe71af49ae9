/* xcap's command line. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "capture/print/options.h"

typedef struct {
	char **captures; /* each of these is NULL if not given */
	char *interface;
	char **command;
	char *mark;
	int pid; /* or 0 */

	PrintOptions print;
	bool print_alone; /* no trace is wanted, so `output` is /dev/null */

	char *output;
	char **notes; /* KEY=VALUE */
	char **displays;
	gboolean quiet, local, stacks, no_preload, no_holds, keep_names;

	char *filter;
	gboolean promiscuous;
	uint64_t buffer_bytes;

	uint64_t rotate_bytes; /* each of these is 0 for no limit */
	int64_t rotate_ns;
	int keep;
} CaptureOptions;

/* Exits on wrong usage. */
void options_parse(CaptureOptions *options, int argc, char **argv);
void options_clear(CaptureOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CaptureOptions, options_clear)

static inline gboolean
options_rotate(const CaptureOptions *options)
{
	return options->rotate_bytes || options->rotate_ns;
}
