/* Tells whose code each frame of a call stack is. */
#include "analyse/advice/frames.h"

#include <fnmatch.h>

bool
name_matches(const char *patterns, const char *name)
{
	for (const char *end; name && *patterns; patterns = end + (*end == '|')) {
		char pattern[64];

		end = strchrnul(patterns, '|');
		/* Most differ at once, and a report asks thousands of times. */
		if (*patterns != *name && *patterns != '*' && *patterns != '[')
			continue;
		g_strlcpy(pattern, patterns, MIN((size_t)(end - patterns) + 1, sizeof(pattern)));
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}

static bool
has_prefix(const char *name, const char *const *prefixes)
{
	for (; name && *prefixes; prefixes++)
		if (g_str_has_prefix(name, *prefixes))
			return true;
	return false;
}

static bool
is_x_library(const TraceFrame *frame)
{
	static const char *const modules[] = { "libxcb.",        "libxcb-",      "libX11",
		                               "libXext.",       "libXi.",       "libXrender.",
		                               "libXrandr.",     "libXfixes.",   "libXdamage.",
		                               "libXcomposite.", "libXinerama.", "libXcursor.",
		                               "libXtst.",       "libXss.",      NULL };
	/* Go and Rust link their bindings into the program, with the code that writes for them. */
	static const char linked_in[] = "internal/*|runtime/internal/*|syscall.*|net.(*|github.com/"
					"*/xgb.*|github.com/*/xgb/*|"
					"rustix::*|x11rb::*|<x11rb::*|_$LT$x11rb..*";

	return has_prefix(frame->module, modules) || name_matches(linked_in, frame->function);
}

static bool
is_opengl(const TraceFrame *frame)
{
	static const char *const modules[] = { "libGL.",     "libGLX",     "libEGL",
		                               "libgallium", "swrast_dri", NULL };

	return has_prefix(frame->module, modules);
}

static bool
is_runtime(const TraceFrame *frame)
{
	static const char *const modules[] = { "libc.",    "libpthread", "libstdc++",  "ld-",
		                               "libglib-", "libgobject", "libgio-",    "libffi",
		                               "libtcl",   "libpython",  "python",     "libjvm",
		                               "libXt.",   "libQt5Core", "libQt6Core", NULL };

	return has_prefix(frame->module, modules);
}

/* The frames of a script have its name for their module, and those of packages do not. */
static bool
is_script(const TraceFrame *frame)
{
	return frame->file && !g_strcmp0(frame->file, frame->module);
}

static bool
is_main_loop(const TraceFrame *frame)
{
	return name_matches(
		"main|_start|<module>|*_main|*_MainEx|*MainLoop|mainloop|*_run|*::exec*|"
		"*::notify*|*[dD]ispatch*|*ProcessEvent|*_do_event",
		frame->function);
}

bool
frame_can_be_cause(const TraceFrame *frame)
{
	return frame->function && (is_script(frame) || !is_runtime(frame)) &&
	       !is_x_library(frame) && !is_main_loop(frame);
}

bool
frame_is_in_library(const TraceFrame *frame)
{
	return frame->module && strstr(frame->module, ".so");
}

/* A script's reader knows its own functions, and not those of the packages that it imports. */
static const TraceFrame *
script_frame(const TraceFrame *frame, const TraceFrame *end)
{
	for (; frame < end; frame++)
		if (frame->function && is_script(frame))
			return frame;
	return NULL;
}

/* Stripped code has no name, so the nearest caller that has one places it; but not if the
 * program's own code, or a main loop, comes between. */
static const TraceFrame *
named_frame(const TraceFrame *caller, const TraceFrame *end)
{
	if (caller->function)
		return caller;
	for (const TraceFrame *frame = caller; frame < end; frame++) {
		if (frame_can_be_cause(frame))
			return frame;
		if (frame->function ? is_main_loop(frame) : !frame_is_in_library(frame))
			break;
	}
	return NULL;
}

CallPlace
call_place(const TraceStack *stack)
{
	CallPlace place = { 0 };

	if (!stack || !stack->n_frames)
		return place;

	const TraceFrame *frame = stack->frames, *end = frame + stack->n_frames;

	for (; frame < end && is_x_library(frame); frame++) {
		if (place.entry && place.entry->function && *place.entry->function == 'X')
			place.inner = place.entry;
		place.entry = frame;
	}
	if (frame == end)
		return place;
	place.caller = frame;
	place.owner = script_frame(frame, end) ?: named_frame(frame, end);
	for (; frame < end; frame++)
		place.opengl |= is_opengl(frame);
	return place;
}

char *
frame_describe(const TraceFrame *frame)
{
	if (frame->function && frame->file)
		return g_strdup_printf("%s (%s:%u)", frame->function, frame->file, frame->line);
	if (frame->function && frame->module)
		return g_strdup_printf("%s (%s)", frame->function, frame->module);
	return g_strdup(frame->function ?: frame->module ?: "unknown code");
}

char *
report_call_site(const Report *report, uint32_t stack_id)
{
	CallPlace place = call_place(report_stack(report, stack_id));

	if (!place.caller)
		return place.entry ? frame_describe(place.entry) : NULL;

	const char *entry = place.entry ? place.entry->function : NULL;

	/* Every wait passes through these, so they say nothing. */
	if (name_matches("_XReply|xcb_wait_for_reply*", entry))
		entry = NULL;

	g_autofree char *caller = frame_describe(place.caller);
	g_autofree char *owner =
		place.owner && place.owner != place.caller ? frame_describe(place.owner) : NULL;

	return g_strconcat(entry ?: "", entry ? " in " : "", caller, owner ? ", under " : NULL,
	                   owner, NULL);
}
