/* xcap -p: checks the process, attaches, and records until a signal comes or it ends. */
#include "capture/attach/attach.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/attach/registers.h"
#include "capture/attach/session.h"
#include "capture/attach/tracer.h"
#include "capture/privileges.h"
#include "common/cli.h"
#include "common/process.h"

enum {
	DRAIN_MS = 20,
	LAG_NS = 5 * DRAIN_MS * MILLISECOND,
};

typedef enum {
	YAMA_ANY,
	YAMA_DESCENDANTS,
	YAMA_ROOT_ONLY,
	YAMA_NONE,
} YamaScope;

typedef struct {
	uint32_t pid;
	char *name;
	struct stat owner; /* root, if the process has made itself private */
	ObservationQueue queue;
	AttachSession *session;
} Attachment;

static YamaScope
yama_scope(void)
{
	g_autofree char *text = NULL;

	g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL);
	return text ? strtoul(text, NULL, 10) : YAMA_ANY;
}

static bool
explain_refusal(const Attachment *attachment, int problem, GError **error)
{
	uint32_t pid = attachment->pid, tracer = process_status(pid, "TracerPid");
	g_autofree char *tracer_name = tracer ? process_name(process_status(tracer, "Tgid")) : NULL;
	bool root = geteuid() == 0;

	if (tracer)
		fail(error, "%s (%u) is attached to it already; end that first",
		     tracer_name ?: "a process", process_status(tracer, "Tgid"));
	else if (!process_status(pid, "VmSize"))
		fail(error, "it has ended, or is part of the kernel");
	else if (problem != EPERM)
		fail(error, "%s", g_strerror(problem));
	else if (yama_scope() == YAMA_NONE)
		fail(error,
		     "kernel.yama.ptrace_scope is 3, which forbids it even to root; start the "
		     "program again with: xcap -- COMMAND");
	else if (!root && process_status(pid, "Uid") != geteuid())
		fail(error, "it is another user's; attach as that user, or use: sudo xcap -p %u",
		     pid);
	else if (!root && attachment->owner.st_uid != geteuid())
		fail(error, "it is setuid, or has closed itself to debuggers; use: sudo xcap -p %u",
		     pid);
	else if (!root && yama_scope() != YAMA_ANY)
		fail(error,
		     "kernel.yama.ptrace_scope is %d; use: sudo xcap -p %u. Or allow it until the "
		     "next "
		     "boot with: sudo sysctl kernel.yama.ptrace_scope=0. Without root, start the "
		     "program "
		     "again with: xcap -- COMMAND",
		     yama_scope(), pid);
	else
		fail(error,
		     "the system forbids ptrace here, as a container or a security module may; "
		     "start the program again with: xcap -- COMMAND");
	return false;
}

static bool
is_32_bit(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/exe", pid);
	uint8_t identity[EI_NIDENT];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool narrow = fd >= 0 && read(fd, identity, sizeof(identity)) == sizeof(identity) &&
	              identity[EI_CLASS] == ELFCLASS32;

	if (fd >= 0)
		close(fd);
	return narrow;
}

static bool
check_process(Attachment *attachment, GError **error)
{
	g_autofree char *memory = g_strdup_printf("/proc/%u/mem", attachment->pid);

	if (!attachment->name || stat(memory, &attachment->owner) < 0)
		return fail(error, "there is no such process");
	if (attachment->pid == (uint32_t)getpid())
		return fail(error, "that is xcap itself");
	if (!REGISTERS_KNOWN || is_32_bit(attachment->pid))
		return fail(error,
		            "only programs for x86-64 and aarch64 can be attached to; start it "
		            "again with: xcap -- COMMAND");
	return true;
}

/* Ours stay where the program has none: some overwrite their environment. */
static void
adopt_display_variables(uint32_t pid)
{
	size_t size = 0;
	g_autofree char *block = process_read(pid, "environ", &size);
	g_autoptr(GPtrArray) variables = g_ptr_array_new();
	g_autofree char *authority = NULL;
	const char *display, *file, *home;

	for (size_t at = 0; at < size; at += strlen(block + at) + 1)
		g_ptr_array_add(variables, block + at);
	g_ptr_array_add(variables, NULL);
	display = g_environ_getenv((char **)variables->pdata, "DISPLAY");
	file = g_environ_getenv((char **)variables->pdata, "XAUTHORITY");
	home = g_environ_getenv((char **)variables->pdata, "HOME");
	if (display)
		g_setenv("DISPLAY", display, true);
	if (file)
		authority = process_resolve(pid, file);
	else if (home)
		authority = g_strdup_printf("%s/.Xauthority", home);
	if (authority && g_file_test(authority, G_FILE_TEST_IS_REGULAR))
		g_setenv("XAUTHORITY", authority, true);
}

/* On a Unix socket, pixels may go through shared memory. */
static const char *
name_source(const GArray *peers)
{
	const char *display = g_getenv("DISPLAY") ?: "";

	for (unsigned i = 0; i < peers->len; i++) {
		if (g_array_index(peers, XPeer, i).display.address.storage.ss_family == AF_UNIX)
			return "attach-local";
	}
	return !peers->len && *display == ':' ? "attach-local" : "attach";
}

static gboolean
drain(void *data)
{
	Attachment *attachment = data;

	attach_session_drain(attachment->session, &attachment->queue);
	return G_SOURCE_CONTINUE;
}

static void
record(Attachment *attachment, Tracer *tracer, Recording *recording, const bool *stopped)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Controls) controls = NULL;
	unsigned timer = g_timeout_add(DRAIN_MS, drain, attachment);

	trace_writer_info(recording->writer, TRACE_INFO_PROGRAM, attachment->name);
	/* Yama's second level would then refuse us the program's memory. */
	if (yama_scope() == YAMA_ROOT_ONLY ||
	    privileges_become(attachment->owner.st_uid, attachment->owner.st_gid, &error))
		controls = controls_new(recording, LAG_NS);
	if (controls)
		attachment->session = attach_session_new(recording, controls);
	if (error)
		recording_fail(recording, error);
	else if (!recording->options->quiet)
		cli_say("attached to %s (%u); Ctrl-C stops", attachment->name, attachment->pid);
	while (!*stopped && !recording->failed &&
	       (!tracer_saw_end(tracer) || attach_session_is_connected(attachment->session)))
		g_main_context_iteration(NULL, true);
	g_source_remove(timer);
	tracer_stop(tracer);
	if (attachment->session) {
		drain(attachment);
		attach_session_finish(attachment->session);
	}
}

static int
attach(Attachment *attachment, const CaptureOptions *options)
{
	static bool stopped;
	g_autoptr(GError) error = NULL;
	g_autoptr(Recording) recording = NULL;
	g_autoptr(GArray) peers = NULL;
	Tracer *tracer = NULL;

	if (check_process(attachment, &error)) {
		adopt_display_variables(attachment->pid);
		peers = peers_list(attachment->pid);
		controls_catch_stop_signals(&stopped);
		tracer = tracer_start(attachment->pid, options->stacks, &attachment->queue);
	}
	if (!tracer) {
		if (!error)
			explain_refusal(attachment, errno, &error);
		g_prefix_error(&error, "cannot attach to process %d: ", options->pid);
		return cli_failure(error);
	}
	recording = recording_new(options, name_source(peers), &error);
	if (!recording) {
		tracer_stop(tracer);
		return cli_failure(error);
	}
	if (peers->len == 0 && !options->quiet)
		cli_say("%s itself has no X connection yet", attachment->name);
	record(attachment, tracer, recording, &stopped);
	return recording_finish(recording, 0);
}

int
attach_run(const CaptureOptions *options)
{
	uint32_t pid = process_status(options->pid, "Tgid");
	g_autofree char *name = pid ? process_name(pid) : NULL;
	Attachment attachment = { pid, .name = name };
	int status;

	/* While we are stopped, so is the program. */
	signal(SIGTSTP, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	signal(SIGTTIN, SIG_IGN);
	observations_init(&attachment.queue);
	status = attach(&attachment, options);
	observations_clear(&attachment.queue);
	return status;
}
