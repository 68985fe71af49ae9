/* The kinds of finding: which costs each holds, and what to do. To add one, add a row. The first
 * row to hold enough of a cost gets it, so the particular come before the general. */
#include "analyse/advice/phrases.h"
#include "analyse/thresholds.h"

static bool
is_part_of_connecting(const Cost *cost)
{
	return cost->traits & DELAY_OPENING || (x11_role_is_known_ahead(cost->role) &&
	                                        cost->traits & DELAY_STACK && cost->place.inner);
}

static bool
has_many_setups(const CostGroup *group)
{
	uint64_t setups = 0;

	for (unsigned i = 0; i < group->costs->len; i++) {
		const Cost *cost = group->costs->pdata[i];

		setups += cost->name ? 0 : cost_round_trips(cost);
	}
	return setups >= FEWEST_WAITS;
}

/* A program that syncs in a loop does so after one or two kinds of request. */
static bool
follows_many_requests(const CostGroup *group)
{
	return phrases_count_labels(group) >= 2 * FEWEST_WAITS;
}

static bool
has_much_for_each_key(const CostGroup *group)
{
	unsigned keys = phrases_count_subjects(group);

	return keys >= FEWEST_WAITS && group->bytes / keys >= LARGE_TRANSFER_BYTES;
}

static bool
stalls_long(const CostGroup *group)
{
	return group->saved_s >= seconds(2 * SLOW_ANSWER_NS);
}

static bool
stalls_often(const CostGroup *group)
{
	return group->messages >= FEWEST_WAITS && stalls_long(group);
}

static bool
has_many_waits(const CostGroup *group)
{
	return group->waits >= FEWEST_WAITS;
}

static bool
has_many_bytes(const CostGroup *group)
{
	return group->bytes >= LARGE_TRANSFER_BYTES;
}

/* Beside several other findings, what is left over is worth naming however little it is. */
static bool
is_notable(const CostGroup *group)
{
	return group->waits > FEWEST_WAITS || group->earlier_findings > 1;
}

static bool
is_beside_another(const CostGroup *group)
{
	return group->earlier_findings > (group->waits < FEWEST_WAITS);
}

static bool
always(const CostGroup *group)
{
	return true;
}

static bool
starts_extension(const Cost *cost)
{
	return cost->role == X11_ROLE_QUERY_EXTENSION || cost->role == X11_ROLE_VERSION;
}

static bool
starts_opengl(const Cost *cost)
{
	return cost->traits & DELAY_OPENGL ||
	       (cost->name && g_str_has_prefix(cost->name->text, "GLX:") &&
	        cost->role != X11_ROLE_POLL && cost->role != X11_ROLE_READ_PIXELS);
}

/* The caller asked Xlib for something else, and cannot see this request. Atoms are no such case,
 * since XInternAtoms fills the cache that Xlib's own look-ups use. */
static bool
is_inside_xlib(const Cost *cost)
{
	return cost->place.inner && cost->role != X11_ROLE_INTERN_ATOM && !starts_extension(cost) &&
	       cost->place.entry->function &&
	       !name_matches("XGet*|XQuery*|XLoad*|XFetch*|XList*|XI[A-Z]*|XRR*",
	                     cost->place.entry->function);
}

static bool
is_poll(const Cost *cost)
{
	return cost->role == X11_ROLE_POLL;
}

static bool
is_transfer(const Cost *cost)
{
	return cost->name && cost->traits & (DELAY_BYTES | DELAY_LARGE);
}

static bool
is_small_request(const Cost *cost)
{
	return !cost->delays && cost->name->kind != TRACE_NAME_EVENT && cost->count;
}

static bool
is_event(const Cost *cost)
{
	return cost->name && cost->name->kind == TRACE_NAME_EVENT;
}

#define SYNC "GetInputFocus"
#define REPLY .any = DELAY_REPLY, .none = DELAY_OPENING
#define SINGLE REPLY, .all = DELAY_ALONE
#define SINGLE_IN_XLIB REPLY, .all = DELAY_ALONE | DELAY_XLIB
#define TRANSFER "large_transfer", .any = DELAY_BYTES | DELAY_REPLY, .holds = is_transfer
#define SEND_THEN_READ "Send all the requests first, and then read the replies."
#define THROUGH_XCB "Send them all through XCB (XGetXCBConnection), and then read the replies."

/* clang-format off */
const FindingRule finding_rules[] = {
	/* Causes that have a name. */
	{ "reconnecting", .any = DELAY_REPLY, .all = DELAY_REOPENED, .holds = is_part_of_connecting,
	  .together = true, .enough = has_many_setups, .effect = FIX_REMOVES, .whole_cause = true,
	  .request = "setup",
	  .what = "It opens the display {openings}.",
	  .fix = "Open it once, and keep the connection; in a script, do the work in one run." },
	{ "synchronous_mode", REPLY, .all = DELAY_MANY_SYNCS | DELAY_XLIB, .requests = SYNC,
	  .enough = follows_many_requests, .effect = FIX_REMOVES, .whole_cause = true,
	  .what = "Xlib is in synchronous mode, so it waits after every request, {times}.",
	  .fix = "That is for debugging: drop the option (-synchronous, --sync) or XSynchronize." },
	{ "input_method", .any = DELAY_WAIT, .all = DELAY_INPUT_METHOD, .together = true,
	  .effect = FIX_REMOVES, .whole_cause = true,
	  .what = "It waits {times} for the input method (XIM), such as IBus or Fcitx.",
	  .fix = "Make fewer input contexts; or, to type without it, set XMODIFIERS=@im=nothing." },
	{ "input_context", .any = DELAY_WAIT, .entries = "XCreateIC|X[SG]etICValues|XDestroyIC",
	  .together = true, .effect = FIX_REMOVES, .whole_cause = true,
	  .what = "It prepares windows for text input, and Xlib waits {times} inside {entries} to "
	          "learn their colormaps.",
	  .fix = "Make fewer input contexts, or run it with XMODIFIERS=@im=nothing (no compose "
	         "keys)." },
	{ "selection_pieces", .any = DELAY_WAIT, .all = DELAY_SELECTION, .together = true,
	  .whole_cause = true,
	  .what = "The owner of a selection sends it in small pieces, which takes {count} waits.",
	  .fix = "The program that was copied from should send pieces of 256 kB or more." },
	{ "untrusted", .any = DELAY_REPLY | DELAY_BYTES, .all = DELAY_HIDDEN,
	  .requests = "GetImage|PutImage|GetInputFocus|GetKeyboardMapping|GetModifierMapping", .together = true,
	  .effect = FIX_REMOVES, .whole_cause = true,
	  .what = "The display hides RENDER and XKEYBOARD, as it does from an untrusted connection, "
	          "so the program draws by sending images and reading them back.",
	  .fix = "If you trust the remote host, use ssh -Y instead of ssh -X." },
	{ "software_opengl", .any = DELAY_BYTES | DELAY_REPLY, .all = DELAY_OPENGL,
	  .requests = "PutImage|GetGeometry", .together = true, .enough = has_many_bytes,
	  .whole_cause = true, .request = "PutImage",
	  .what = "OpenGL is drawn in software, and each frame crosses as an image: {bytes} in all.",
	  .fix = "Draw fewer or smaller frames, or draw without OpenGL." },
	{ "image_per_key", .any = DELAY_BYTES, .all = DELAY_AFTER_KEY,
	  .enough = has_much_for_each_key, .whole_cause = true,
	  .what = "For each key typed it sends the whole window, or much of it, as an image of "
	          "{bytes each}.",
	  .fix = "Send only the part that changed." },

	/* Time that is not the link's. */
	{ "peer_wait", .any = DELAY_EVENT, .all = DELAY_SLOW | DELAY_UNANSWERED, .enough = always,
	  .whole_cause = true,
	  .what = "It waits {times} for {peer}, which does not answer.",
	  .fix = "See what keeps that program busy, or carry on without its answer." },
	{ "peer_wait", .any = DELAY_EVENT, .all = DELAY_SLOW, .enough = always, .whole_cause = true,
	  .what = "It waits {times} for {peer}, for {time each} on average.",
	  .fix = "See what keeps that program busy, or carry on without its answer." },
	{ "server_grab", .any = DELAY_GRAB, .enough = stalls_long, .request = "GrabServer",
	  .what = "Connection {subject} locked the display while other programs waited.",
	  .fix = "Do no work, and wait for no reply, inside a grab of the server." },
	{ "small_window", .any = DELAY_WINDOW, .enough = always, .request = "TCP",
	  .what = "A TCP window of {subject} bytes kept the link from being filled.",
	  .fix = "Raise the receiver's buffer (SO_RCVBUF, net.ipv4.tcp_rmem)." },
	{ "nagle_stall", .any = DELAY_NAGLE, .enough = stalls_often, .request = "TCP",
	  .what = "TCP held back small writes by the {label} {times}, for {time each} each.",
	  .fix = "Set TCP_NODELAY on the socket." },

	/* Requests that can be left out. */
	{ "event_wait", .any = DELAY_EVENT,
	  .what = "It stops {times} until an event comes{labels}.",
	  .fix = "Carry on, and handle the event when it comes." },
	{ "opengl_start", REPLY, .holds = starts_opengl, .together = true, .effect = FIX_REMOVES,
	  .whole_cause = true,
	  .what = "It starts OpenGL, which takes {round trips} and {bytes}.",
	  .fix = "Start OpenGL only when something is drawn with it." },
	{ "truecolor_alloc", REPLY, .all = DELAY_TRUE_COLOUR, .effect = FIX_REMOVES,
	  .what = "It asks the display for a colour {times}, which it could work out itself.",
	  .fix = "On a TrueColor visual, compute pixel values from the visual's masks." },
	{ "inside_xlib", REPLY, .holds = is_inside_xlib,
	  .together = true, .effect = FIX_REMOVES,
	  .what = "Xlib waits {times} inside {entries}, where no caller can batch or cache.",
	  .fix = "Call it once, and only when it is needed." },
	{ "own_resource", REPLY, .all = DELAY_OWN | DELAY_ALONE | DELAY_STACK, .effect = FIX_REMOVES,
	  .what = "It asks {times} about windows or pixmaps that it made itself.",
	  .fix = "Remember their sizes and attributes, and follow ConfigureNotify." },
	{ "own_resource", REPLY, .all = DELAY_OWN | DELAY_ALONE, .effect = FIX_REMOVES,
	  .what = "It asks {times} about windows or pixmaps that it made itself.",
	  .fix = "Remember their sizes and attributes. If no code of yours asks, a library does, "
	         "as for each input context: xcap --stacks shows which." },
	{ "repeated_query", REPLY, .all = DELAY_REPEATED,
	  .requests = "InternAtom|GetAtomName|*Color|*Font*", .effect = FIX_REMOVES,
	  .what = "It looks up the same names again {times}{labels}.",
	  .fix = "Keep the first answer." },
	{ "extension_setup", SINGLE_IN_XLIB, .holds = starts_extension, .entries = "XQueryExtension",
	  .effect = FIX_BATCHES,
	  .what = "It asks for {count} extensions, one at a time{labels}.",
	  .fix = "Call XListExtensions once to learn which there are." },
	{ "extension_setup", SINGLE_IN_XLIB, .holds = starts_extension, .together = true,
	  .effect = FIX_REMOVES, .whole_cause = true,
	  .what = "It sets up optional parts of X (extensions), in {round trips}.",
	  .fix = "Xlib cannot batch these, so start only the extensions that are used." },
	{ "repeated_query", REPLY, .all = DELAY_REPEATED, .effect = FIX_REMOVES,
	  .what = "It asks the same question again {times}, and gets the same answer{labels}.",
	  .fix = "Keep the answer until an event says that it has changed." },
	{ "polling", REPLY, .entries = "XGetInputFocus", .effect = FIX_REMOVES,
	  .what = "It asks {times} which window has the keyboard focus.",
	  .fix = "Follow FocusIn and FocusOut instead." },
	{ "needless_sync", SINGLE, .entries = "XSync", .effect = FIX_REMOVES,
	  .what = "It waits {times} for the display to catch up (XSync){after}.",
	  .fix = "Use XFlush, and handle errors as they arrive." },
	{ "polling", REPLY, .all = DELAY_NOTHING_SENT, .effect = FIX_REMOVES,
	  .what = "It asks {times} which window has the keyboard focus, or syncs with nothing sent.",
	  .fix = "Follow FocusIn and FocusOut instead, or drop the sync." },
	{ "needless_sync", .any = DELAY_REPLY, .all = DELAY_ALONE,
	  .none = DELAY_OPENING | DELAY_FAILED, .requests = SYNC, .effect = FIX_REMOVES,
	  .what = "It waits {times} for the display to catch up, or asks for the focus{after}.",
	  .fix = "For a sync, flush and handle errors as they arrive; for the focus, follow "
	         "FocusIn and FocusOut." },
	{ "polling", REPLY, .requests = "*QueryPointer|*GetClientPointer", .together = true,
	  .effect = FIX_REMOVES,
	  .what = "It asks {times} where the pointer is.",
	  .fix = "Keep the position that the pointer's events give, instead of polling." },
	{ "polling", REPLY, .requests = "TranslateCoordinates", .effect = FIX_REMOVES,
	  .what = "It asks {times} where a window is on the screen.",
	  .fix = "Keep the position that ConfigureNotify gives." },
	{ "polling", REPLY, .holds = is_poll, .effect = FIX_REMOVES,
	  .what = "It waits {times} for {requests}.",
	  .fix = "Do so only when an event calls for it." },
	{ "readback", .any = DELAY_REPLY, .none = DELAY_LARGE, .requests = "*GetImage|GLX:ReadPixels",
	  .enough = has_many_waits, .effect = FIX_REMOVES,
	  .what = "It reads pixels back from the display {times}, and waits for each image.",
	  .fix = "Keep a copy in the program, or blend on the display with RENDER." },

	/* Bytes. */
	{ TRANSFER, .requests = "*PutImage",
	  .what = "It sends {bytes} of images.",
	  .fix = "Keep images on the display in pixmaps, and send only what changed." },
	{ TRANSFER, .requests = "*GetImage|GLX:ReadPixels",
	  .what = "It reads {bytes} of images back from the display.",
	  .fix = "Keep a copy in the program, or read a smaller area." },
	{ TRANSFER, .requests = "RENDER:AddGlyphs",
	  .what = "It uploads {bytes} of glyphs.",
	  .fix = "Keep glyph sets alive, and upload only the glyphs that are drawn." },
	{ TRANSFER, .requests = "RENDER:CompositeGlyphs*|*Text8|*Text16",
	  .what = "It draws {bytes} of text, in {count} requests.",
	  .fix = "Draw only the lines that changed, and skip those that scroll straight past." },
	{ "core_fonts", .any = DELAY_BYTES | DELAY_REPLY, .holds = is_transfer,
	  .requests = "QueryFont|ListFonts*",
	  .what = "It fetches {bytes} that describe the display's own fonts.",
	  .fix = "Load fewer or smaller core fonts, or draw text with Xft." },
	{ TRANSFER, .requests = "ChangeProperty",
	  .what = "It sends {bytes} of window properties, such as icons or selections.",
	  .fix = "Set fewer and smaller ones." },
	{ "many_requests", .any = DELAY_BYTES, .holds = is_small_request,
	  .what = "It sends {count} small {requests} requests, {bytes} in all.",
	  .fix = "Put many items in each request, and leave out those that change nothing." },
	{ "many_events", .any = DELAY_BYTES, .holds = is_event, .together = true,
	  .what = "It is sent {count} events ({requests}), {bytes} in all.",
	  .fix = "Select only the events that are used." },
	{ TRANSFER,
	  .what = "{requests} carries {bytes}.",
	  .fix = "Transfer it once, or only the part that is needed." },

	/* Requests that can share a round trip. */
	{ "serial_requests", SINGLE_IN_XLIB, .requests = "InternAtom", .effect = FIX_BATCHES,
	  .what = "It looks up {count} names (atoms), one at a time.",
	  .fix = "Get them all with one call of XInternAtoms." },
	{ "serial_requests", SINGLE_IN_XLIB, .requests = "GetAtomName", .effect = FIX_BATCHES,
	  .what = "It asks the names of {count} atoms, one at a time.",
	  .fix = "Get them all with one call of XGetAtomNames." },
	{ "serial_requests", SINGLE, .requests = "InternAtom|GetAtomName", .effect = FIX_BATCHES,
	  .what = "It looks up {count} names (atoms), one at a time{labels}.",
	  .fix = SEND_THEN_READ },
	{ "serial_requests", SINGLE, .holds = starts_extension, .together = true,
	  .effect = FIX_BATCHES,
	  .what = "It sets up optional parts of X (extensions) one at a time, in {round trips}.",
	  .fix = "Prefetch them all (xcb_prefetch_extension_data), and ask all their versions "
	         "before reading any." },
	{ "core_fonts", REPLY, .requests = "QueryFont|ListFonts*", .together = true,
	  .effect = FIX_REMOVES,
	  .what = "It waits {times} to find and measure the display's own fonts.",
	  .fix = "Load each only when it is first drawn with, or draw text with Xft." },
	{ "serial_requests", SINGLE_IN_XLIB, .requests = "GetProperty", .effect = FIX_BATCHES,
	  .what = "It reads {count} window properties, one at a time{labels}.",
	  .fix = THROUGH_XCB },
	{ "serial_requests", SINGLE_IN_XLIB, .effect = FIX_BATCHES,
	  .what = "It sends {count} {requests} requests, and waits for each{labels}.",
	  .fix = THROUGH_XCB },
	{ "serial_requests", SINGLE, .effect = FIX_BATCHES,
	  .what = "It sends {count} {requests} requests, and waits for each{labels}.",
	  .fix = SEND_THEN_READ },
	{ "device_queries", REPLY,
	  .requests = "XKEYBOARD:*|Get*Mapping|XInputExtension:*|RANDR:*|XINERAMA:*",
	  .together = true, .effect = FIX_REMOVES,
	  .what = "It waits {times} to learn about the keyboard, pointer and monitors.",
	  .fix = "Ask about each only when it is first used." },
	{ "scattered_queries", .any = DELAY_WAIT, .none = DELAY_OPENING, .together = true,
	  .enough = is_notable, .effect = FIX_BATCHES,
	  .what = "It waits {times} for other answers ({requests}).",
	  .fix = "Send together those that do not depend on each other's answers." },

	{ "slow_server", .any = DELAY_SERVER, .all = DELAY_TUNNEL, .enough = stalls_long,
	  .what = "The X server, or the link behind the tunnel, took {time each} to answer, {times}.",
	  .fix = "See what else keeps either busy." },
	{ "slow_server", .any = DELAY_SERVER, .enough = stalls_long,
	  .what = "The X server itself took {time each} to answer, {times}{labels}.",
	  .fix = "Ask it for less work, or see what else keeps it busy." },
	{ "opening_display", .any = DELAY_REPLY, .all = DELAY_OPENING, .together = true,
	  .enough = is_beside_another, .effect = FIX_REMOVES, .whole_cause = true,
	  .request = "setup",
	  .what = "Opening the display {connections} takes {round trips}.",
	  .fix = "That is beyond the program's reach, unless it can make fewer connections." },
};
/* clang-format on */

const size_t n_finding_rules = G_N_ELEMENTS(finding_rules);
