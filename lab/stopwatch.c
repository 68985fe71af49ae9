/* Times each press on the desk's screen.
 *
 * A thread logs the presses, which XInput's raw events show whoever has a grab, and each change of
 * the pixels. Both bear the server's times. The log is judged at the end, when it shows which
 * changes are a cursor's. */
#include "lab/stopwatch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xcb/xinput.h>

#include "common/cli.h"
#include "common/clock.h"
#include "lab/screen.h"

/* Between two looks at the screen; less than a frame. */
#define INTERVAL_NS (5 * MILLISECOND)
/* A small change belongs to the press if it, or its traffic, begins this soon after the last. */
#define FOLLOWS_NS (200 * MILLISECOND)
/* After this long with no change and no traffic, only a change larger than all before it does. */
#define LATE_NS SECOND
/* The traffic of a press has begun by then. */
#define SENT_NS (20 * MILLISECOND)

enum {
	FADE_FRAMES = 4,        /* after so many changes that do not count, the traffic is theirs */
	JPEG_STRAY_PIXELS = 12, /* beside sharp edges; fewer than a cursor has */
};

typedef enum {
	ENTRY_PRESS,
	ENTRY_RELEASE, /* of a button */
	ENTRY_CHANGE,
} EntryKind;

typedef struct {
	EntryKind kind;
	int64_t time_ns, last_ns; /* a change may span several requests */
	int64_t busy_since_ns;    /* when the traffic that the link now carries began, or 0 */
	xcb_point_t pointer;
	ActionInput input;
	ScreenArea area;  /* around the pixels that changed */
	unsigned visible; /* how many of them look different */
} LogEntry;

struct Stopwatch {
	ScreenView view;
	Emulator *emulator;
	bool lossy;
	uint8_t input_opcode;
	bool modifiers[256]; /* by key code */
	LogEntry drawn;      /* since the last look */
	GMutex lock;
	GArray *log; /* LogEntry */
};

/* The server counts the milliseconds of the monotonic clock. */
static int64_t
server_time_ns(xcb_timestamp_t time)
{
	int64_t now_ms = clock_now_ns() / MILLISECOND;

	return (now_ms - (uint32_t)(now_ms - time)) * MILLISECOND;
}

static void
add_entry(Stopwatch *stopwatch, LogEntry entry)
{
	xcb_connection_t *connection = stopwatch->view.connection;
	EmulatorState link = emulator_state(stopwatch->emulator);
	g_autofree xcb_query_pointer_reply_t *pointer = xcb_query_pointer_reply(
		connection, xcb_query_pointer(connection, stopwatch->view.root), NULL);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stopwatch->lock);

	entry.busy_since_ns = link.busy_until_ns >= entry.time_ns ? link.busy_since_ns : 0;
	if (pointer)
		entry.pointer = (xcb_point_t){ pointer->root_x, pointer->root_y };
	g_array_append_val(stopwatch->log, entry);
}

static void
look(Stopwatch *stopwatch)
{
	LogEntry change = stopwatch->drawn;
	ScreenArea area = change.area;

	if (!change.time_ns)
		return;

	g_autofree xcb_get_image_reply_t *image = screen_fetch(&stopwatch->view, area);
	const uint32_t *pixel = image ? (const uint32_t *)xcb_get_image_data(image) : NULL;

	change.area = SCREEN_NO_AREA;
	stopwatch->drawn = (LogEntry){ ENTRY_CHANGE, .area = SCREEN_NO_AREA };
	for (int y = area.top; pixel && y < area.bottom; y++) {
		uint32_t *row = stopwatch->view.pixels + (size_t)y * stopwatch->view.width;

		for (int x = area.left; x < area.right; x++, pixel++) {
			if (row[x] == *pixel)
				continue;

			bool visible = screen_looks_different(row[x], *pixel);

			if (visible || !stopwatch->lossy)
				screen_extend(&stopwatch->view, &change.area,
				              (xcb_rectangle_t){ x, y, 1, 1 });
			change.visible += visible;
			row[x] = *pixel;
		}
	}
	if (stopwatch->lossy ? change.visible > JPEG_STRAY_PIXELS : change.area.right > 0)
		add_entry(stopwatch, change);
}

static void
take_input(Stopwatch *stopwatch, const xcb_input_raw_key_press_event_t *event)
{
	bool key = event->event_type == XCB_INPUT_RAW_KEY_PRESS;
	bool release = event->event_type == XCB_INPUT_RAW_BUTTON_RELEASE;
	bool wheel = !key && event->detail >= 4 && event->detail <= 7;

	if (key ? stopwatch->modifiers[(uint8_t)event->detail] : wheel && release)
		return;
	look(stopwatch);
	add_entry(stopwatch,
	          (LogEntry){ release ? ENTRY_RELEASE : ENTRY_PRESS, server_time_ns(event->time),
	                      .input = key     ? ACTION_KEY
	                               : wheel ? ACTION_SCROLL
	                                       : ACTION_BUTTON });
}

static void
take_event(Stopwatch *stopwatch, const xcb_generic_event_t *event)
{
	LogEntry *drawn = &stopwatch->drawn;

	if (event->response_type == stopwatch->view.damage_event) {
		const xcb_damage_notify_event_t *damage = (const void *)event;

		drawn->last_ns = server_time_ns(damage->timestamp);
		drawn->time_ns = drawn->time_ns ?: drawn->last_ns;
		screen_extend(&stopwatch->view, &drawn->area, damage->area);
	} else if (event->response_type == XCB_GE_GENERIC &&
	           ((const xcb_ge_generic_event_t *)event)->extension == stopwatch->input_opcode) {
		take_input(stopwatch, (const void *)event);
	}
}

static void *
watch(void *data)
{
	Stopwatch *stopwatch = data;
	xcb_connection_t *connection = stopwatch->view.connection;

	for (xcb_generic_event_t *event; (event = xcb_wait_for_event(connection));) {
		g_usleep(INTERVAL_NS / MICROSECOND);
		for (; event; free(event), event = xcb_poll_for_event(connection))
			take_event(stopwatch, event);
		look(stopwatch);
	}
	return NULL;
}

static void
select_input(Stopwatch *stopwatch)
{
	xcb_connection_t *connection = stopwatch->view.connection;
	const struct {
		xcb_input_event_mask_t head;
		uint32_t mask;
	} selection = { { XCB_INPUT_DEVICE_ALL_MASTER, 1 },
		        XCB_INPUT_XI_EVENT_MASK_RAW_KEY_PRESS |
		                XCB_INPUT_XI_EVENT_MASK_RAW_BUTTON_PRESS |
		                XCB_INPUT_XI_EVENT_MASK_RAW_BUTTON_RELEASE };

	xcb_discard_reply(connection, xcb_input_xi_query_version(connection, 2, 1).sequence);
	xcb_input_xi_select_events(connection, stopwatch->view.root, 1, &selection.head);

	g_autofree xcb_get_modifier_mapping_reply_t *mapping = xcb_get_modifier_mapping_reply(
		connection, xcb_get_modifier_mapping(connection), NULL);

	for (int i = 0; mapping && i < xcb_get_modifier_mapping_keycodes_length(mapping); i++)
		stopwatch->modifiers[xcb_get_modifier_mapping_keycodes(mapping)[i]] = true;
}

Stopwatch *
stopwatch_start(const Site *site, const char *display, Emulator *emulator, bool lossy,
                GError **error)
{
	ScreenView view;

	if (!screen_open(&view, site, display, XCB_DAMAGE_REPORT_LEVEL_RAW_RECTANGLES, error))
		return NULL;

	Stopwatch *stopwatch = g_new(Stopwatch, 1);

	*stopwatch = (Stopwatch){
		.view = view,
		.emulator = emulator,
		.lossy = lossy,
		.input_opcode =
			xcb_get_extension_data(view.connection, &xcb_input_id)->major_opcode,
		.drawn = { ENTRY_CHANGE, .area = SCREEN_NO_AREA },
		.log = g_array_new(FALSE, FALSE, sizeof(LogEntry)),
	};
	select_input(stopwatch);
	g_thread_unref(g_thread_new("stopwatch", watch, stopwatch));
	return stopwatch;
}

static void *
size_of(const LogEntry *change)
{
	const ScreenArea *area = &change->area;

	return GINT_TO_POINTER((area->right - area->left) << 16 | (area->bottom - area->top));
}

/* The sizes of the small areas that changed twice running, with no input between: a cursor keeps
 * its size as it moves. */
static GHashTable *
find_cursors(const GArray *log)
{
	GHashTable *sizes = g_hash_table_new(NULL, NULL);
	const LogEntry *entries = (const LogEntry *)log->data;

	for (const LogEntry *entry = entries + 1; entry < entries + log->len; entry++)
		if (entry->kind == ENTRY_CHANGE && entry->visible <= SCREEN_LARGE_PIXELS &&
		    (entry->area.right - entry->area.left) *
		                    (entry->area.bottom - entry->area.top) <=
		            SCREEN_LARGE_PIXELS &&
		    memcmp(&entry->area, &entry[-1].area, sizeof(entry->area)) == 0)
			g_hash_table_add(sizes, size_of(entry));
	return sizes;
}

static bool
pointer_moved(const LogEntry *from, const LogEntry *to)
{
	return from->pointer.x != to->pointer.x || from->pointer.y != to->pointer.y;
}

/* Whether the link has been busy from the time of the earlier entry to that of this one. */
static bool
is_busy_since(const LogEntry *entry, const LogEntry *earlier)
{
	return entry->busy_since_ns && entry->busy_since_ns < earlier->time_ns + SENT_NS;
}

/* Times the press from the entries up to the next, which it returns. */
static const LogEntry *
time_press(const LogEntry *press, const LogEntry *end, GHashTable *cursors, ScreenAction *action)
{
	const LogEntry *entry = press + 1, *input = press, *last = press;
	bool held = press->input == ACTION_BUTTON;
	unsigned largest = 0, passed_over = 0; /* changes since the last that counted */

	for (; entry < end && entry->kind != ENTRY_PRESS; entry++) {
		if (entry->kind == ENTRY_RELEASE) {
			if (held && pointer_moved(press, entry))
				action->input = ACTION_DRAG;
			input = last = entry;
			held = false;
			continue;
		}

		int64_t quiet_ns =
			(entry->busy_since_ns && passed_over < FADE_FRAMES ? entry->busy_since_ns
		                                                           : entry->time_ns) -
			MAX(last->time_ns, last->last_ns);
		bool follows = held || quiet_ns < FOLLOWS_NS, first = isnan(action->done_s);
		bool large = entry->visible > SCREEN_LARGE_PIXELS &&
		             (quiet_ns < LATE_NS || entry->visible > largest);

		passed_over += !first;
		/* What a later move of the pointer lights up is not the press's doing. */
		if (g_hash_table_contains(cursors, size_of(entry)) ||
		    (!follows && pointer_moved(input, entry)) ||
		    !(first || large || (follows && entry->visible)))
			continue;
		if (first)
			action->first_paint_s = (entry->time_ns - press->time_ns) / 1e9;
		action->done_s = (entry->last_ns - press->time_ns) / 1e9;
		largest = MAX(largest, entry->visible);
		last = entry;
		passed_over = 0;
	}
	/* A cursor that fades in and out can keep a link busy for ever. */
	action->overlaps = entry < end && !passed_over && is_busy_since(entry, press);
	return entry;
}

unsigned
stopwatch_read(Stopwatch *stopwatch, ScreenAction *actions)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stopwatch->lock);
	g_autoptr(GHashTable) cursors = find_cursors(stopwatch->log);
	const LogEntry *press = (const LogEntry *)stopwatch->log->data;
	const LogEntry *end = press + stopwatch->log->len;
	int64_t epoch_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
	unsigned count = 0;

	while (press < end && press->kind != ENTRY_PRESS)
		press++;
	for (bool overlapped = false; press < end; count++) {
		ScreenAction action = { press->input, epoch_ns + press->time_ns, NAN, NAN, false };

		press = time_press(press, end, cursors, &action);

		bool overlaps_next = action.overlaps;

		action.overlaps |= overlapped;
		if (action.overlaps)
			action.first_paint_s = action.done_s = NAN;
		if (count < MOST_SCREEN_ACTIONS)
			actions[count] = action;
		overlapped = overlaps_next;
	}
	return count;
}
