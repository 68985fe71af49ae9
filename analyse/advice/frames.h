/* Tells whose code each frame of a call stack is. */
#pragma once

#include "analyse/report.h"

/* Where a call stack enters the X libraries. Any member may be NULL. */
typedef struct {
	const TraceFrame *entry;  /* the outermost frame in them */
	const TraceFrame *inner;  /* a public function of Xlib's that `entry` called */
	const TraceFrame *caller; /* the frame outside `entry` */
	const TraceFrame *owner;  /* the nearest function that a reader would know the call by */
	bool opengl;              /* it comes through an OpenGL library */
} CallPlace;

/* `stack` may be NULL. */
CallPlace call_place(const TraceStack *stack);

/* Whether it has a name, and does more than pass calls on, as a main loop or a signal does. */
bool frame_can_be_cause(const TraceFrame *frame);
bool frame_is_in_library(const TraceFrame *frame);
/* "main (app.c:12)", "gtk_init (libgtk-3.so.0)" or a module. The caller frees it. */
char *frame_describe(const TraceFrame *frame);

/* `patterns` are as for a shell, between bars. NULL matches none. */
bool name_matches(const char *patterns, const char *name);
