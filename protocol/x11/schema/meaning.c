/* What each request and event means, beyond the layout that xcb-proto gives. */
#include "protocol/x11/schema/meaning.h"

#include <glib.h>
#include <string.h>

typedef struct {
	const char
		*patterns; /* with * for any text, between spaces; the first row to match decides */
	X11Meaning meaning;
} MeaningRow;

static const MeaningRow requests[] = {
	{ "Poly* FillPoly ImageText* *PutImage CopyArea CopyPlane ClearArea RENDER:Composite* "
	  "RENDER:FillRectangles RENDER:Tr* Present:Pixmap* *:SwapBuffers DRI2:CopyRegion "
	  "XVideo:Put*",
	  { X11_ROLE_DRAW, .subject = "dst_drawable dst drawable window" } },

	{ "CreateWindow", { X11_ROLE_CREATE, "wid", "parent", .creates = X11_RESOURCE_CHILD } },
	{ "CreatePixmap MIT-SHM:CreatePixmap DRI3:PixmapFromBuffer* Composite:NameWindowPixmap "
	  "GLX:Create*Pixmap GLX:CreatePbuffer",
	  { X11_ROLE_CREATE, "glx_pixmap pbuffer pid pixmap", .creates = X11_RESOURCE_PIXMAP } },
	{ "DOUBLE-BUFFER:AllocateBackBuffer",
	  { X11_ROLE_CREATE, "buffer", "window", .creates = X11_RESOURCE_BACK_BUFFER } },
	{ "RENDER:CreatePicture",
	  { X11_ROLE_CREATE, "pid", "drawable", .creates = X11_RESOURCE_PICTURE } },
	{ "GLX:CreateWindow",
	  { X11_ROLE_CREATE, "glx_window", "window", .creates = X11_RESOURCE_GLX_WINDOW } },
	{ "CreateColormap CopyColormapAndFree",
	  { X11_ROLE_CREATE, "mid", "visual src_cmap", .creates = X11_RESOURCE_COLORMAP } },
	{ "DestroyWindow FreePixmap FreeColormap RENDER:FreePicture GLX:DeleteWindow "
	  "GLX:Destroy*Pixmap GLX:DestroyPbuffer DOUBLE-BUFFER:DeallocateBackBuffer",
	  { X11_ROLE_FREE,
	    .subject = "window pixmap cmap picture glxwindow glx_pixmap pbuffer buffer" } },
	{ "DestroySubwindows", { X11_ROLE_DESTROY_CHILDREN, .subject = "window" } },
	{ "ReparentWindow", { X11_ROLE_REPARENT, "window", .other = "parent" } },
	{ "MapWindow", { X11_ROLE_MAP, .subject = "window" } },
	{ "MapSubwindows", { X11_ROLE_MAP_CHILDREN, .subject = "window" } },
	{ "UnmapWindow", { X11_ROLE_UNMAP, .subject = "window" } },
	{ "ConfigureWindow", { X11_ROLE_CONFIGURE, .subject = "window" } },
	{ "ChangeWindowAttributes", { X11_ROLE_CHANGE_ATTRIBUTES, .subject = "window" } },
	{ "ChangeProperty", { X11_ROLE_CHANGE_PROPERTY, "window", .other = "property" } },
	{ "SendEvent", { X11_ROLE_SEND_EVENT, "destination", .other = "type" } },
	{ "ConvertSelection", { X11_ROLE_CONVERT_SELECTION, "requestor", .other = "selection" } },
	{ "GrabServer", { .role = X11_ROLE_GRAB_SERVER } },
	{ "UngrabServer", { .role = X11_ROLE_UNGRAB_SERVER } },
	{ "OpenFont", { .text = X11_TEXT_FONT } },

	{ "GetInputFocus", { .role = X11_ROLE_SYNC } },
	{ "AllocColor QueryColors", { X11_ROLE_ALLOC_COLOUR, "cmap", .comparable = true } },
	{ "InternAtom", { X11_ROLE_INTERN_ATOM, .comparable = true, .text = X11_TEXT_ATOM } },
	{ "GetAtomName",
	  { X11_ROLE_ATOM_NAME, .other = "atom", .comparable = true, .text = X11_TEXT_ATOM } },
	{ "QueryExtension",
	  { X11_ROLE_QUERY_EXTENSION, .comparable = true, .text = X11_TEXT_EXTENSION } },
	{ "AllocNamedColor LookupColor",
	  { X11_ROLE_LOOKUP, .comparable = true, .text = X11_TEXT_COLOUR } },
	{ "QueryFont", { X11_ROLE_LOOKUP, .comparable = true } },
	{ "ListFonts", { X11_ROLE_LOOKUP, .comparable = true, .text = X11_TEXT_FONT } },
	{ "ListFontsWithInfo",
	  { X11_ROLE_LOOKUP, .comparable = true, .text = X11_TEXT_FONT,
	    .framing = X11_FRAMING_FONT_SERIES } },
	{ "BIG-REQUESTS:Enable",
	  { X11_ROLE_VERSION, .comparable = true, .framing = X11_FRAMING_BIG_REQUESTS } },
	{ "*:*QueryVersion *:GetVersion *:GetExtensionVersion *:UseExtension SYNC:Initialize",
	  { X11_ROLE_VERSION, .comparable = true } },
	{ "GetWindowAttributes GetGeometry",
	  { X11_ROLE_DESCRIBE, "window drawable", .comparable = true } },
	{ "GetProperty", { X11_ROLE_GET_PROPERTY, "window", "property", .comparable = true } },
	{ "GetSelectionOwner", { .other = "selection", .comparable = true } },
	{ "GetImage MIT-SHM:GetImage GLX:ReadPixels",
	  { X11_ROLE_READ_PIXELS, .subject = "drawable" } },
	{ "*QueryPointer *GetClientPointer QueryKeymap TranslateCoordinates GrabPointer "
	  "GrabKeyboard *GrabDevice GLX:Finish",
	  { .role = X11_ROLE_POLL } },
	{ "GetKeyboardMapping GetModifierMapping GetPointerMapping ListExtensions ListProperties "
	  "QueryBestSize QueryTree GLX:GetVisualConfigs GLX:QueryServerString RANDR:GetCrtcInfo "
	  "RANDR:GetMonitors RANDR:GetOutputInfo RANDR:GetOutputPrimary RANDR:GetScreenResources* "
	  "RENDER:QueryFilters RENDER:QueryPictFormats XINERAMA:IsActive XINERAMA:QueryScreens "
	  "XKEYBOARD:GetMap XKEYBOARD:GetNames",
	  { .comparable = true } },
	{ "GLX:GetFBConfigs", { .comparable = true, .framing = X11_FRAMING_GLX_CONFIGS } },
	{ "GLX:VendorPrivateWithReply", { .framing = X11_FRAMING_GLX_VENDOR } },
	{ "RECORD:EnableContext", { .framing = X11_FRAMING_RECORD_SERIES } },
	{ "XpExtension:PrintGetDocumentData", { .framing = X11_FRAMING_PRINT_SERIES } },

	{ "*GC SetClip* SetDashes NoOperation RENDER:* GLX:Render* DOUBLE-BUFFER:*Idiom",
	  { .role = X11_ROLE_PREPARE } },
	{ "*", { .role = X11_ROLE_NONE } },
};

static const MeaningRow events[] = {
	{ "XInputExtension:Raw*", { .role = X11_ROLE_INPUT } },
	{ "*KeyPress", { X11_ROLE_PRESS, "event", .input = X11_INPUT_KEY } },
	{ "*ButtonPress *:TouchBegin", { X11_ROLE_PRESS, "event", .input = X11_INPUT_BUTTON } },
	{ "*ButtonRelease *:TouchEnd",
	  { X11_ROLE_INPUT, "event", .input = X11_INPUT_BUTTON_RELEASE } },
	{ "*MotionNotify *:Motion *:TouchUpdate",
	  { X11_ROLE_INPUT, "event", .input = X11_INPUT_MOTION } },
	{ "XKEYBOARD:StateNotify", { X11_ROLE_INPUT, .input = X11_INPUT_MODIFIERS } },
	{ "*Release EnterNotify LeaveNotify KeymapNotify XInputExtension:*",
	  { X11_ROLE_INPUT, .subject = "event" } },
	{ "ConfigureNotify", { X11_ROLE_EXPOSURE, "window", .input = X11_INPUT_RESIZE } },
	{ "NoExposure GraphicsExposure MIT-SHM:* Present:* DAMAGE:* GLX:*",
	  { X11_ROLE_DRAWN, .subject = "window drawable" } },
	{ "Expose MapNotify VisibilityNotify", { X11_ROLE_EXPOSURE, .subject = "window" } },
	{ "ClientMessage", { X11_ROLE_CLIENT_MESSAGE, "window", .other = "type" } },
	{ "SelectionNotify", { X11_ROLE_SELECTION_NOTIFY, "requestor", .other = "selection" } },
	{ "*", { .role = X11_ROLE_NONE } },
};

/* The pattern ends at a space. Splitting the rows for GLib's matcher would take a fifth of the time
 * to convert a short capture. */
static bool
matches(const char *pattern, const char *name)
{
	for (; *pattern && *pattern != ' '; pattern++, name++) {
		if (*pattern == '*')
			return matches(pattern + 1, name) || (*name && matches(pattern, name + 1));
		if (*pattern != *name)
			return false;
	}
	return !*name;
}

/* The last row matches any name. */
static const X11Meaning *
find_meaning(const MeaningRow *row, const char *name)
{
	for (;; row++)
		for (const char *pattern = row->patterns; pattern; pattern = strchr(pattern, ' '))
			if (matches(pattern += *pattern == ' ', name))
				return &row->meaning;
}

const X11Meaning *
x11_request_meaning(const char *name)
{
	return find_meaning(requests, name);
}

const X11Meaning *
x11_event_meaning(const char *name)
{
	return find_meaning(events, name);
}

int
x11_meaning_find_field(const char *wanted, const char *const *names, unsigned n_names)
{
	g_auto(GStrv) candidates = g_strsplit(wanted ? wanted : "", " ", -1);

	for (char **candidate = candidates; *candidate; candidate++)
		for (unsigned i = 0; i < n_names; i++)
			if (g_str_equal(*candidate, names[i]))
				return i;
	return -1;
}
