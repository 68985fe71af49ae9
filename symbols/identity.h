/* What shows that a module's file, when it is read later, is still the one that was loaded. */
#pragma once

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <sys/stat.h>

/* The caller frees it. */
static inline char *
module_identity(Dwfl_Module *module, const char *path)
{
	const unsigned char *id;
	GElf_Addr address;
	int length = dwfl_module_build_id(module, &id, &address);
	GString *identity = g_string_new(NULL);
	struct stat status;

	for (int i = 0; i < length; i++)
		g_string_append_printf(identity, "%02x", id[i]);
	if (length <= 0 && stat(path, &status) == 0)
		g_string_printf(identity, "@%lld.%09ld", (long long)status.st_mtim.tv_sec,
		                status.st_mtim.tv_nsec);
	return g_string_free(identity, FALSE);
}
