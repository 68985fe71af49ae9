/* Gets the preload library into the command. */
#include "capture/stacks/library.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/stacks/loadable.h"
#include "common/cli.h"

#define PRELOAD_LIBRARY "libxcap-preload.so"
#define RING_PREFIX "xcap-notes-"

/* LD_PRELOAD has no quoting, so a path that it would split or expand goes by way of a link. */
static bool
find_library(PreloadLibrary *library, GError **error)
{
	g_autofree char *path = cli_helper("capture/stacks", PRELOAD_LIBRARY);

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return fail(error, "%s is missing; install xcap again", path);
	if (!strpbrk(path, " :$")) {
		library->path = g_steal_pointer(&path);
		return true;
	}

	char folder[] = "/tmp/xcap-XXXXXX";

	if (g_mkdtemp(folder)) {
		library->link_folder = g_strdup(folder);
		library->path = g_build_filename(folder, PRELOAD_LIBRARY, NULL);
	}
	if (!library->path || symlink(path, library->path) < 0)
		return fail(error, "cannot link to %s from /tmp: %s", path, g_strerror(errno));
	return true;
}

/* Those of recordings that were killed. A ring is locked before it has a size. */
static void
remove_unused_rings(void)
{
	g_autoptr(GDir) folder = g_dir_open("/dev/shm", 0, NULL);
	struct stat status;

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		int fd = g_str_has_prefix(name, RING_PREFIX) ? shm_open(name, O_RDWR, 0) : -1;

		if (fd < 0)
			continue;
		if (fstat(fd, &status) == 0 && status.st_size > 0 &&
		    flock(fd, LOCK_EX | LOCK_NB) == 0)
			shm_unlink(name);
		close(fd);
	}
}

PreloadLibrary *
preload_library_new(bool stacks, GError **error)
{
	g_autoptr(PreloadLibrary) library = g_new0(PreloadLibrary, 1);

	if (!find_library(library, error))
		return NULL;
	library->ring_name = g_strdup_printf("/" RING_PREFIX "%d-%08x", getpid(), g_random_int());
	library->ring = note_ring_create(library->ring_name, stacks);
	if (!library->ring) {
		fail(error, "cannot make shared memory in /dev/shm: %s", g_strerror(errno));
		return NULL;
	}
	return g_steal_pointer(&library);
}

void
preload_library_free(PreloadLibrary *library)
{
	if (!library)
		return;
	if (library->ring)
		note_ring_destroy(library->ring, library->ring_name);
	remove_unused_rings();
	if (library->link_folder) {
		g_unlink(library->path);
		g_rmdir(library->link_folder);
	}
	g_free(library->ring_name);
	g_free(library->path);
	g_free(library->link_folder);
	g_free(library);
}

static char **
prepend_to_list(char **envp, const char *variable, const char *item)
{
	const char *old = g_environ_getenv(envp, variable);
	g_autofree char *list = g_strjoin(":", item, old && *old ? old : NULL, NULL);

	return g_environ_setenv(envp, variable, list, TRUE);
}

char **
preload_library_environment(const PreloadLibrary *library, const char *program, char **envp)
{
	struct stat linker;

	loadable_find_linker(&linker);
	if (!loadable_by(program, true, &linker))
		return envp;
	envp = prepend_to_list(envp, "LD_PRELOAD", library->path);
	/* A program built with AddressSanitizer would otherwise refuse to come after us. */
	envp = prepend_to_list(envp, "ASAN_OPTIONS", "verify_asan_link_order=0");
	return g_environ_setenv(envp, NOTES_VARIABLE, library->ring_name, TRUE);
}
