/* The files that a command consists of, with their sizes and times, so that a matrix can tell when
 * its program has been replaced. They are those that the command line names, and the programs and
 * libraries that ld.so loaded in one run. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Fingerprint Fingerprint;

/* Call it before that run. */
Fingerprint *fingerprint_new(char **command, const char *driver, GError **error);
void fingerprint_free(Fingerprint *fingerprint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fingerprint, fingerprint_free)

/* The value of LD_DEBUG_OUTPUT for the run. */
const char *fingerprint_loader_log(const Fingerprint *fingerprint);

/* Call it after the run. */
bool fingerprint_save(Fingerprint *fingerprint, const char *path, GError **error);

/* Fails, naming the file, if one of those saved in `path` has changed. */
bool fingerprint_check(const char *path, GError **error);
