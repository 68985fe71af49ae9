/* Keeps the library out of the programs that could not load it, so that they run as without xcap:
 * it leaves their LD_PRELOAD. All of this may run after vfork(), and so allocates nothing. */
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "capture/stacks/loadable.h"
#include "capture/stacks/preload/next.h"

#define VARIABLE "LD_PRELOAD="
#define EXEC_FUNCTIONS(X) X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp)

EXEC_FUNCTIONS(DEFINE_NEXT)

static const char *library; /* our own path, as LD_PRELOAD gave it */
static struct stat linker;

__attribute__((constructor)) static void
prepare_for_exec(void)
{
	int saved_errno = errno;
	Dl_info info;

	EXEC_FUNCTIONS(FIND_NEXT)
	loadable_find_linker(&linker);
	if (dladdr(&library, &info))
		library = info.dli_fname;
	errno = saved_errno;
}

/* AddressSanitizer would otherwise refuse to come after us, where ASAN_OPTIONS has been replaced.
 */
const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier) */

EXPORTED const char *
__asan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
	return "verify_asan_link_order=0";
}

typedef struct {
	enum {
		CALL_EXEC,
		CALL_FEXEC,
		CALL_SPAWN
	} kind;
	const char *program;
	bool search;
	char *const *argv;
	int fd;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
} ExecCall;

static int
make_call(const ExecCall *call, char *const *envp)
{
	if (call->kind == CALL_FEXEC)
		return NEXT(fexecve)(call->fd, call->argv, envp);
	if (call->kind == CALL_EXEC)
		return (call->search ? NEXT(execvpe) : NEXT(execve))(call->program, call->argv,
		                                                     envp);
	return (call->search ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
		call->pid, call->program, call->actions, call->attributes, call->argv, envp);
}

static void
remove_library(char *entry)
{
	for (char *at; (at = strstr(entry, library));) {
		const char *rest = at + strlen(library);

		rest += strspn(rest, ": ");
		memmove(at, rest, strlen(rest) + 1);
	}
}

/* A sandbox may have hidden the library's file since we were loaded. */
static int
start_program(const ExecCall *call, char *const *envp)
{
	int saved_errno = errno;
	size_t count = 0;
	char *const *found = NULL;

	for (; library && envp && envp[count]; count++) {
		if (strncmp(envp[count], VARIABLE, strlen(VARIABLE)) == 0 &&
		    strstr(envp[count], library))
			found = &envp[count];
	}

	bool keep = !found || (access(library, R_OK) == 0 &&
	                       loadable_by(call->program, call->search, &linker));

	errno = saved_errno;
	if (keep)
		return make_call(call, envp);

	char *copy[count + 1];
	char entry[strlen(*found) + 1];

	memcpy(copy, envp, sizeof(copy));
	remove_library(memcpy(entry, *found, sizeof(entry)));
	copy[found - envp] = entry;
	return make_call(call, copy);
}

static int
exec_array(const char *program, bool search, char *const *argv, char *const *envp)
{
	return start_program(
		&(ExecCall){
			.kind = CALL_EXEC, .program = program, .search = search, .argv = argv },
		envp);
}

EXPORTED int
execve(const char *path, char *const argv[], char *const envp[])
{
	return exec_array(path, false, argv, envp);
}

EXPORTED int
execv(const char *path, char *const argv[])
{
	return exec_array(path, false, argv, environ);
}

EXPORTED int
execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec_array(file, true, argv, envp);
}

EXPORTED int
execvp(const char *file, char *const argv[])
{
	return exec_array(file, true, argv, environ);
}

EXPORTED int
fexecve(int fd, char *const argv[], char *const envp[])
{
	char path[sizeof("/proc/self/fd/-2147483648")];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return start_program(
		&(ExecCall){ .kind = CALL_FEXEC, .program = path, .argv = argv, .fd = fd }, envp);
}

static int
exec_list(const char *program, bool search, bool has_environment, const char *first, va_list rest)
{
	size_t count = 0;
	va_list counting;

	va_copy(counting, rest);
	for (const char *word = first; word; word = va_arg(counting, char *))
		count++;
	va_end(counting);

	char *argv[count + 1];

	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	return exec_array(program, search, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, search, has_environment)                                            \
	EXPORTED int name(const char *program, const char *first, ...)                             \
	{                                                                                          \
		va_list rest;                                                                      \
		va_start(rest, first);                                                             \
		int result = exec_list(program, search, has_environment, first, rest);             \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

DEFINE_EXEC_LIST(execl, false, false)
DEFINE_EXEC_LIST(execle, false, true)
DEFINE_EXEC_LIST(execlp, true, false)

#define DEFINE_SPAWN(name, search)                                                                 \
	EXPORTED int name(                                                                         \
		pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,        \
		const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])       \
	{                                                                                          \
		return start_program(&(ExecCall){ CALL_SPAWN, program, search, argv, -1, pid,      \
		                                  actions, attributes },                           \
		                     envp);                                                        \
	}

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)
