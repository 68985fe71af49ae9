/* Variables and options that make a program wait less for a distant X server. The recorder notes
 * which are in use, the report offers the others, and the laboratory tries them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The note of a trace that lists the switches in use, by name. */
#define SWITCHES_NOTE "switches"

typedef enum {
	TOOLKIT_EMACS,
	TOOLKIT_GTK3,
	TOOLKIT_GTK4,
	TOOLKIT_JAVA,
	TOOLKIT_QT,
	TOOLKIT_TK,
	TOOLKIT_XT,
	TOOLKITS,
} Toolkit;

typedef struct {
	const char *name;
	/* In the shell's syntax: either variables, or options for a program of this name. */
	const char *variables;
	const char *program, *options;
	/* A regular expression. It is given the variables and the command's words, one to a line.
	 */
	const char *in_use;

	/* It applies if a program of this toolkit spends time on requests whose names begin with
	 * one of these, or if any program has a finding of this kind. */
	Toolkit toolkit;
	const char *requests[3];
	const char *finding;
	bool removes_all; /* of those requests and nothing else, so its time can be predicted */

	const char *cause, *loses;
} Switch;

/* Ends with a NULL name. */
extern const Switch switches[];

/* Bit n stands for switches[n]. */
typedef uint32_t SwitchSet;

/* 0 if no switch has this name. */
SwitchSet switches_named(const char *name);

/* The caller frees it. */
char *switches_names(SwitchSet set, const char *separator);

SwitchSet switches_in_use(char **environment, char **command);

/* The command with these switches, as a line of shell. NULL if one of them is an option for a
 * program that the command does not name. The caller frees it. */
char *switches_apply(SwitchSet set, const char *const *command);
