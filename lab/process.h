/* The programs that the sandbox's first process starts. All end with the sandbox. */
#pragma once

#include "common/words.h"
#include "lab/sandbox.h"
#include "lab/site.h"

/* The cookie, if any, of the desk's X server. */
#define PROCESS_AUTHORITY SANDBOX_SCRATCH "/Xauthority"

typedef enum {
	ROLE_HELPER,        /* the user, with a throw-away home; its output goes to a log */
	ROLE_GUEST,         /* the same, but in the guest's account */
	ROLE_ADMINISTRATOR, /* a helper that may configure the network */
	ROLE_SNIFFER,       /* may capture; has the user's home, terminal and environment */
	ROLE_DRIVER,        /* has the user's home and environment, and prints to standard error */
} ProcessRole;

typedef struct {
	const Site *site;
	ProcessRole role;
	const char *const *argv;
	const char *const *more_argv;   /* follows `argv`; may be NULL */
	const char *display;            /* may be NULL */
	const char *const *environment; /* names and values by turns; may be NULL */
	int stdout_fd;                  /* for ROLE_SNIFFER */
} ProcessSpec;

typedef struct {
	char *name;
	char *log; /* its path */
	GPid pid;
	bool required; /* a helper that must outlast the run */
	bool ended;
	int status;             /* as a shell gives it */
	unsigned pause_signals; /* how often the user has paused or resumed the sniffer */
} LabProcess;

/* The path of a program, which the caller frees. The error names its package, if known. */
char *process_find(const char *program, GError **error);

LabProcess *process_start(const ProcessSpec *spec, GError **error);
/* Starts a program and waits for it to succeed. */
bool process_run(const ProcessSpec *spec, GError **error);
/* Starts a required helper and waits until its output matches the regular expression `ready`. */
bool process_serve(const ProcessSpec *spec, const char *ready, GError **error);
/* When process_serve() gives up. */
void process_set_deadline(int64_t time_ns);

/* Sleeps a few milliseconds at most, and notes which processes have ended. Fails if a required one
 * has, or if we are asked to stop. Passes SIGUSR1 and SIGUSR2 on to the sniffer. */
bool process_poll(GError **error);

/* Signals what `ancestor` started, and what those started, even if since orphaned. */
void process_signal_descendants(const LabProcess *ancestor, int signal_number);
