/* What each message name means to the analysis, and the traffic counted under it. */
#include "analyse/base/catalogue.h"

#include <string.h>

typedef struct {
	bool event;
	Role role;
	const char *patterns; /* shell patterns; the first row to match decides */
	const char *subject;  /* names of the argument that it is about; the first present counts */
	const char *other;
} Meaning;

static const Meaning meanings[] = {
	{ false, ROLE_DRAW,
	  "Poly* FillPoly ImageText* *PutImage CopyArea CopyPlane ClearArea RENDER:Composite* "
	  "RENDER:FillRectangles RENDER:Tr* Present:Pixmap* *:SwapBuffers",
	  "dst_drawable dst drawable window", "" },
	{ false, ROLE_CREATE_WINDOW, "CreateWindow", "wid", "parent" },
	{ false, ROLE_CREATE_PICTURE, "RENDER:CreatePicture", "pid", "drawable" },
	{ false, ROLE_CREATE_COLORMAP, "CreateColormap", "mid", "visual" },
	{ false, ROLE_DESTROY, "DestroyWindow RENDER:FreePicture", "window picture", "" },
	{ false, ROLE_MAP, "MapWindow", "window", "" },
	{ false, ROLE_GRAB, "GrabServer", "", "" },
	{ false, ROLE_UNGRAB, "UngrabServer", "", "" },
	{ false, ROLE_SYNC, "GetInputFocus", "", "" },
	{ false, ROLE_ALLOC_COLOUR, "AllocColor QueryColors", "cmap", "" },
	{ false, ROLE_INTERN_ATOM, "InternAtom", "", "" },
	{ false, ROLE_ATOM_NAME, "GetAtomName", "", "atom" },
	{ false, ROLE_LOOKUP, "QueryExtension AllocNamedColor LookupColor QueryFont ListFonts*", "",
	  "" },
	{ false, ROLE_VERSION, "*:*Version *:UseExtension BIG-REQUESTS:Enable", "", "" },
	{ false, ROLE_PREPARE, "*GC *Pixmap SetClip* SetDashes NoOperation RENDER:*", "", "" },
	{ false, ROLE_DESCRIBE, "GetWindowAttributes GetGeometry", "window drawable", "" },
	{ false, ROLE_POLL,
	  "*QueryPointer *GetClientPointer QueryKeymap TranslateCoordinates *GetImage *Grab* "
	  "GLX:Finish",
	  "", "" },
	{ false, ROLE_NONE, "GetProperty GetSelectionOwner", "", "property selection" },
	{ true, ROLE_PRESS, "*KeyPress *ButtonPress *:TouchBegin", "", "" },
	{ true, ROLE_INPUT,
	  "*Release MotionNotify EnterNotify LeaveNotify KeymapNotify XInputExtension:* "
	  "XKEYBOARD:StateNotify",
	  "", "" },
	{ true, ROLE_DRAWN, "NoExposure GraphicsExposure MIT-SHM:* Present:* DAMAGE:* GLX:*", "",
	  "" },
	{ true, ROLE_EXPOSURE, "Expose MapNotify VisibilityNotify ConfigureNotify", "", "" },
};

static bool
matches(const char *patterns, const char *text)
{
	g_auto(GStrv) list = g_strsplit(patterns, " ", -1);

	for (char **pattern = list; *pattern; pattern++)
		if (g_pattern_match_simple(*pattern, text))
			return true;
	return false;
}

static int
find_argument(const TraceName *name, const char *candidates)
{
	g_auto(GStrv) list = g_strsplit(candidates, " ", -1);
	int index = -1;

	for (char **candidate = list; *candidate && index < 0; candidate++)
		index = trace_args_find(&name->args, *candidate);
	return index;
}

Entry *
catalogue_add(Catalogue *catalogue, const TraceName *name)
{
	Entry *entry = g_new(Entry, 1);

	*entry = (Entry){
		.subject = -1,
		.other = -1,
		.width = find_argument(name, "width src_width"),
		.height = find_argument(name, "height src_height"),
		.traffic.name = name,
	};
	for (const Meaning *row = meanings; row < meanings + G_N_ELEMENTS(meanings); row++) {
		if (name->kind == TRACE_NAME_ERROR ||
		    row->event != (name->kind == TRACE_NAME_EVENT) ||
		    !matches(row->patterns, name->text))
			continue;
		entry->role = row->role;
		entry->subject = find_argument(name, row->subject);
		entry->other = find_argument(name, row->other);
		break;
	}

	if (name->id >= catalogue->count) {
		unsigned count = 2 * name->id + 64;

		catalogue->entries = g_renew(Entry *, catalogue->entries, count);
		memset(catalogue->entries + catalogue->count, 0,
		       (count - catalogue->count) * sizeof(Entry *));
		catalogue->count = count;
	}
	return catalogue->entries[name->id] = entry;
}

void
catalogue_clear(Catalogue *catalogue)
{
	for (unsigned i = 0; i < catalogue->count; i++) {
		if (!catalogue->entries[i])
			continue;
		g_free(catalogue->entries[i]->latency);
		g_free(catalogue->entries[i]->cases);
		g_free(catalogue->entries[i]);
	}
	g_free(catalogue->entries);
}
