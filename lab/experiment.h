/* One run of a command across an emulated link.
 *
 *          host                                        desk
 *     command - xcap - [sshd, nxproxy, Xvnc] = link = [ssh, nxproxy, vncviewer] - X server
 */
#pragma once

#include "lab/stopwatch.h"
#include "lab/transport.h"

typedef enum {
	ENDING_EXIT,
	ENDING_SETTLED,
	ENDING_TIMEOUT,
	ENDING_INTERRUPTED,
	ENDING_DRIVEN, /* the driver has ended, and what it brought about has settled */
} RunEnding;

enum {
	EXIT_TIMEOUT = 124, /* as timeout(1) */
};

typedef struct {
	Link link; /* its `via` is not used */
	const Transport *transport;
	const char *congestion;
	Desktop desktop;
	char **command;
	char *driver; /* a shell command to run at the desk once the command has settled, or NULL */
	bool stacks;
	const char *loader_log; /* if set, ld.so lists what each process loads in this, with .PID */
	int64_t settle_ns;  /* the quiet time that counts as settled; 0 waits for the command's exit
	                     */
	int64_t timeout_ns; /* 0 for none */
} Experiment;

typedef struct {
	RunEnding ending;
	int status;  /* for xcaplab to exit with */
	bool paused; /* the user paused the recording */
	EmulatorState emulator;
	int64_t screen_changed_ns; /* since 1970, and before the driver began; 0 if unknown */
	unsigned n_actions;        /* may be more than `actions` holds */
	ScreenAction actions[MOST_SCREEN_ACTIONS];
} RunOutcome;

/* Fails if a program that the experiment needs is missing. */
bool experiment_check(const Experiment *experiment, GError **error);

/* Where the picture of a run's end is kept. The caller frees it. */
char *experiment_screenshot(const char *trace);

/* `trace` is given to xcap, whose standard output is `stdout_fd`. Unless it is "-", the screen
 * at the end is saved beside it. */
bool experiment_run(const Experiment *experiment, const char *trace, int stdout_fd,
                    RunOutcome *outcome, GError **error);
