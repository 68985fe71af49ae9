/* Finds the files that hold a module's symbols and debug information. */
#include "symbols/files.h"

#include <glib.h>
#include <stdint.h>
#include <stdio.h>

#include "symbols/identity.h"

/* Whether a debug link leads to a file, in one of the places where gdb would look. */
static bool
link_is_local(const char *file, const char *link)
{
	g_autofree char *folder = g_path_get_dirname(file);
	g_autofree char *hidden = g_build_filename(folder, ".debug", NULL);
	g_autofree char *global = g_build_filename("/usr/lib/debug", folder, NULL);
	const char *places[] = { folder, hidden, global };

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_canonicalize_filename(link, places[i]);

		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return true;
	}
	return false;
}

static int
find_debuginfo(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
               const char *file, const char *link, GElf_Word crc, char **found)
{
	const char *servers = g_getenv("DEBUGINFOD_URLS") ?: "";

	/* It is at the bottom of every stack and is never what waits. Unpacking its debug
	 * information would take ten times as long as all the rest. */
	if (g_str_has_prefix(basename(name), "libc.so."))
		return -1;
	/* The full search loads libcurl, servers or none. */
	if (!*servers && !(file && link && link_is_local(file, link)))
		return dwfl_build_id_find_debuginfo(module, user_data, name, base, file, link, crc,
		                                    found);

	int64_t start_us = g_get_monotonic_time();
	int fd =
		dwfl_standard_find_debuginfo(module, user_data, name, base, file, link, crc, found);
	int64_t taken_us = g_get_monotonic_time() - start_us;

	if (fd < 0 && taken_us > (DEBUGINFOD_PATIENCE_S - 1) * G_USEC_PER_SEC && *servers) {
		fputs("xcap: debuginfod is too slow or out of reach; using local symbols alone\n",
		      stderr);
		g_unsetenv("DEBUGINFOD_URLS");
	}
	return fd;
}

static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_build_id_find_elf,
	                                  .find_debuginfo = find_debuginfo };

/* Takes `fd`, which is -1 if `path` is to be opened. */
static Dwfl_Module *
open_if_identical(Dwfl *dwfl, const char *identity, const char *path, int fd)
{
	bool is_file = fd >= 0 || g_file_test(path, G_FILE_TEST_IS_REGULAR);
	Dwfl_Module *module = is_file ? dwfl_report_elf(dwfl, path, path, fd, 0, true) : NULL;
	g_autofree char *found = module ? module_identity(module, path) : NULL;

	if (g_strcmp0(found, identity) != 0) {
		dwfl_report_begin(dwfl);
		module = NULL;
	}
	dwfl_report_end(dwfl, NULL, NULL);
	return module;
}

static Dwfl_Module *
open_in_folders(Dwfl *dwfl, const char *build_id, const char *name)
{
	g_auto(GStrv) folders = g_strsplit(g_getenv("XCAP_DEBUG_PATH") ?: ".", ":", -1);
	Dwfl_Module *module = NULL;

	for (char **folder = folders; *folder; folder++) {
		char *paths[] = {
			g_strdup_printf("%s/.build-id/%.2s/%s.debug", *folder, build_id,
			                build_id + 2),
			g_strdup_printf("%s/%s.debug", *folder, name),
			g_strdup_printf("%s/%s", *folder, name),
		};

		for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
			module = module ?: open_if_identical(dwfl, build_id, paths[i], -1);
			g_free(paths[i]);
		}
	}
	return module;
}

/* From /usr/lib/debug or debuginfod, which libdw searches on behalf of a module. Or -1. */
static int
open_by_build_id(const char *build_id, const char *name)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autofree char *found = NULL;
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_module(dwfl, name, 0, 1);

	for (const char *at = build_id; at[0] && at[1]; at += 2) {
		uint8_t byte = 16 * g_ascii_xdigit_value(at[0]) + g_ascii_xdigit_value(at[1]);

		g_byte_array_append(bytes, &byte, 1);
	}
	dwfl_module_report_build_id(module, bytes->data, bytes->len, 0);

	int fd = find_debuginfo(module, NULL, name, 0, NULL, NULL, 0, &found);

	dwfl_end(dwfl);
	return fd;
}

Dwfl_Module *
module_file_open(const char *identity, const char *path, Dwfl **dwfl)
{
	Dwfl_Module *module;

	*dwfl = dwfl_begin(&callbacks);
	module = *path == '/' ? open_if_identical(*dwfl, identity, path, -1) : NULL;
	if (module || !g_regex_match_simple("^([0-9a-f]{2}){2,}$", identity, 0, 0))
		return module;

	int fd = open_by_build_id(identity, path);

	return fd >= 0 ? open_if_identical(*dwfl, identity, path, fd)
	               : open_in_folders(*dwfl, identity, basename(path));
}
