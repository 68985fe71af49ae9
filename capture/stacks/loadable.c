/* Whether a program can load the preload library. */
#include "capture/stacks/loadable.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
	HEAD_SIZE = 256, /* as much of a #! line as the kernel reads */
	MAX_SCRIPTS = 4, /* that may interpret one another */
};

typedef union {
	ElfW(Ehdr) elf;
	char text[HEAD_SIZE + 1];
} FileHead;

void
loadable_find_linker(struct stat *linker)
{
	Dl_info info;

	*linker = (struct stat){ 0 };
	if (dladdr((void *)getauxval(AT_BASE), &info))
		stat(info.dli_fname, linker);
}

/* Size and time, unlike the inode, stay the same through an overlay. */
static bool
uses_linker(int fd, const ElfW(Ehdr) * header, const struct stat *linker)
{
	char path[HEAD_SIZE] = "";
	ElfW(Phdr) segment;
	struct stat status;

	for (unsigned i = 0; header->e_phentsize == sizeof(segment) && i < header->e_phnum; i++) {
		if (pread(fd, &segment, sizeof(segment), header->e_phoff + i * sizeof(segment)) !=
		    sizeof(segment))
			break;
		if (segment.p_type == PT_INTERP)
			return pread(fd, path, sizeof(path) - 1, segment.p_offset) > 0 &&
			       stat(path, &status) == 0 && status.st_size == linker->st_size &&
			       status.st_mtime == linker->st_mtime;
	}
	return false;
}

static bool
is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool
loadable_by_path(const char *path, const struct stat *linker)
{
	FileHead head;

	for (int i = 0; i <= MAX_SCRIPTS && is_program(path); i++) {
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			return false;
		memset(&head, 0, sizeof(head));

		bool suits = read(fd, head.text, HEAD_SIZE) > 0 &&
		             memcmp(head.elf.e_ident, ELFMAG, SELFMAG) == 0 &&
		             uses_linker(fd, &head.elf, linker);

		close(fd);
		if (strncmp(head.text, "#!", 2) != 0)
			return suits;

		char *interpreter = head.text + 2 + strspn(head.text + 2, " \t");

		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		path = interpreter;
	}
	return false;
}

bool
loadable_by(const char *program, bool search, const struct stat *linker)
{
	if (!search || strchr(program, '/'))
		return loadable_by_path(program, linker);

	for (const char *folder = getenv("PATH") ?: "/bin:/usr/bin";; folder++) {
		size_t length = strcspn(folder, ":");
		char path[PATH_MAX];

		if (length + strlen(program) + 2 <= sizeof(path)) {
			char *slash = mempcpy(path, folder, length);

			*slash = '/';
			memcpy(slash + (length > 0), program, strlen(program) + 1);
			if (is_program(path))
				return loadable_by_path(path, linker);
		}
		folder += length;
		if (!*folder)
			return false;
	}
}
