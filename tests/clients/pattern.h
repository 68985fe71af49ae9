/* X clients whose waits are known in advance. Each is run as: CLIENT PATTERN COUNT. */
#pragma once

#include <stdbool.h>

enum {
	THREADS = 4,          /* of the pattern "threads" */
	PIPELINE_WINDOW = 10, /* requests that "pipelined" leaves unanswered */
	THINK_US = 300,       /* between one wait of a thread and its next request */
	ASK_US = 1000,        /* between the requests of "never-waits" */
	DRAW_US = 5000,       /* between the requests of a drawing thread */
};

typedef struct {
	const char *name;
	void (*run)(int count);
} Pattern;

/* What a client does with its X library. Only the patterns below need the last two. */
typedef struct {
	bool (*open_display)(void);
	void (*round_trip)(void), (*draw)(void);
} PatternClient;

/* Runs the pattern that the arguments name, if `open_display` succeeds, and returns the exit
 * status. `patterns` ends with a NULL name. */
int pattern_main(int argc, char **argv, const Pattern *patterns, const PatternClient *client);

/* THREADS threads each call `round_trip` `count` times. */
void pattern_threads(int count);

/* Calls `round_trip` `count` times, while another thread calls `draw` every DRAW_US. */
void pattern_drawing_thread(int count);
