/* What the programs share at the command line: options, messages and exit statuses. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
	EXIT_USAGE = 2,
};

/* The domain of every error of ours. Messages carry the meaning, so there is one code. */
#define XCAP_ERROR g_quark_from_static_string("xcap")

/* Sets `error` and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Names the program, adopts the user's character set and parses `*argv`, leaving the operands
 * from (*argv)[1] on, without the "--". Answers --help and --version, and exits on wrong usage. */
void cli_parse(const char *program, GOptionContext *context, int *argc, char ***argv);

/* Prints "program: message" on standard error, made safe for a terminal. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the error and returns EXIT_FAILURE. */
int cli_failure(const GError *error);

/* Prints the message with a pointer to --help, and exits with EXIT_USAGE. */
_Noreturn void cli_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The path of `name` relative to the running program's folder. The caller frees it. */
char *cli_sibling(const char *name);

/* The path of a helper: in that folder of the build tree, or else where it is installed. */
char *cli_helper(const char *build_folder, const char *name);
