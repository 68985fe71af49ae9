/* One run of a command across an emulated link.
 *
 *          host                                        desk
 *     command - xcap - [sshd, nxproxy, Xvnc] = wire = [ssh, nxproxy, vncviewer] - X server
 */
#pragma once

#include "lab/transport.h"
#include "lab/wire.h"

typedef enum {
	ENDING_EXIT,
	ENDING_SETTLED,
	ENDING_TIMEOUT,
	ENDING_INTERRUPTED,
} Ending;

enum {
	EXIT_TIMEOUT = 124, /* as timeout(1) */
};

typedef struct {
	Link link;
	const Transport *transport;
	const char *congestion;
	Desktop desktop;
	char **command;
	bool stacks;
	int64_t settle_ns;  /* the calm that counts as settled; 0 waits for the command's exit */
	int64_t timeout_ns; /* 0 for none */
} Experiment;

typedef struct {
	Ending ending;
	int status; /* for xcaplab to exit with */
	WireState wire;
	int64_t screen_changed_ns; /* since 1970; 0 if unknown */
} Outcome;

/* Fails if a program that the experiment needs is missing. */
bool experiment_check(const Experiment *experiment, GError **error);

/* `trace` is given to xcap, whose standard output is `stdout_fd`. */
bool experiment_run(const Experiment *experiment, const char *trace, int stdout_fd,
                    Outcome *outcome, GError **error);
