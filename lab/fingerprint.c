/* The files that a command consists of. A line of the saved list is "STAMP NAME". */
#include "lab/fingerprint.h"

#include <glib/gstdio.h>
#include <stdint.h>

#include "common/cli.h"

/* What parts the words of a script given to sh -c, and an option from its value. */
#define SEPARATORS " \t\n\"'`;&|()<>="

struct Fingerprint {
	GHashTable *stamps; /* by name */
	char *folder, *loader_log;
};

/* The size and the time of the last change, of the file or else the program that `name` means here
 * and now. NULL if there is neither. */
static char *
stamp_of(const char *name)
{
	g_autofree char *program = g_find_program_in_path(name);
	struct stat file;

	if (stat(program ?: name, &file) < 0 || !S_ISREG(file.st_mode))
		return NULL;
	return g_strdup_printf("%jd@%jd.%09ld", (intmax_t)file.st_size,
	                       (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

static bool
has_changed(const char *name, const char *stamp)
{
	g_autofree char *now = stamp_of(name);

	return g_strcmp0(now, stamp) != 0;
}

static void
add_name(Fingerprint *fingerprint, const char *name)
{
	char *stamp = g_hash_table_contains(fingerprint->stamps, name) ? NULL : stamp_of(name);

	if (stamp)
		g_hash_table_insert(fingerprint->stamps, g_strdup(name), stamp);
}

static void
add_words(Fingerprint *fingerprint, const char *script)
{
	g_auto(GStrv) words = g_strsplit_set(script, SEPARATORS, -1);

	add_name(fingerprint, script);
	for (char **word = words; *word; word++)
		add_name(fingerprint, *word);
}

Fingerprint *
fingerprint_new(char **command, const char *driver, GError **error)
{
	char *folder = g_dir_make_tmp("xcaplab-XXXXXX", error);

	if (!folder)
		return NULL;

	Fingerprint *fingerprint = g_new(Fingerprint, 1);

	*fingerprint = (Fingerprint){
		.stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.folder = folder,
		.loader_log = g_build_filename(folder, "loaded", NULL),
	};
	for (; *command; command++)
		add_words(fingerprint, *command);
	if (driver)
		add_words(fingerprint, driver);
	return fingerprint;
}

/* Adds the names in the loader's logs, and removes the logs. */
static void
take_loader_logs(Fingerprint *fingerprint)
{
	g_autoptr(GDir) folder = g_dir_open(fingerprint->folder, 0, NULL);
	g_autoptr(GRegex) loaded =
		g_regex_new("\t(?:calling init|initialize program): (.+)", G_REGEX_RAW, 0, NULL);

	for (const char *entry; folder && (entry = g_dir_read_name(folder));) {
		g_autofree char *path = g_build_filename(fingerprint->folder, entry, NULL);
		g_autofree char *log = NULL;
		g_autoptr(GMatchInfo) match = NULL;

		g_file_get_contents(path, &log, NULL, NULL);
		g_unlink(path);
		for (g_regex_match(loaded, log ?: "", 0, &match); g_match_info_matches(match);
		     g_match_info_next(match, NULL)) {
			g_autofree char *name = g_match_info_fetch(match, 1);

			/* A path in /proc means another file to each process. */
			if (!g_str_has_prefix(name, "/proc/"))
				add_name(fingerprint, name);
		}
	}
}

void
fingerprint_free(Fingerprint *fingerprint)
{
	if (!fingerprint)
		return;
	take_loader_logs(fingerprint);
	g_rmdir(fingerprint->folder);
	g_hash_table_unref(fingerprint->stamps);
	g_free(fingerprint->folder);
	g_free(fingerprint->loader_log);
	g_free(fingerprint);
}

const char *
fingerprint_loader_log(const Fingerprint *fingerprint)
{
	return fingerprint->loader_log;
}

static void
append_line(void *name, void *stamp, void *list)
{
	g_autofree char *program = g_find_program_in_path(name);
	g_autofree char *escaped = g_strescape(name, NULL);

	/* A file that changed during the run is the command's output, unless it is a program. */
	if (program || !has_changed(name, stamp))
		g_string_append_printf(list, "%s %s\n", (char *)stamp, escaped);
}

bool
fingerprint_save(Fingerprint *fingerprint, const char *path, GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);

	take_loader_logs(fingerprint);
	g_hash_table_foreach(fingerprint->stamps, append_line, list);
	return g_file_set_contents(path, list->str, list->len, error);
}

bool
fingerprint_check(const char *path, GError **error)
{
	g_autofree char *list = NULL;

	if (!g_file_get_contents(path, &list, NULL, error))
		return false;

	g_auto(GStrv) lines = g_strsplit(list, "\n", -1);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, " ", 2);
		g_autofree char *name =
			g_strv_length(fields) == 2 ? g_strcompress(fields[1]) : NULL;

		if (name && has_changed(name, fields[0]))
			return fail(error,
			            "%s has changed since the baseline ran: choose a new folder",
			            name);
	}
	return true;
}
