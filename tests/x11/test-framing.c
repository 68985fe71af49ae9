/* What each kind of X traffic leaves in a trace, in both byte orders and however it is split.
 * In the logs, > is a request, < a reply, * an event and ! an error. */
#include "tests/x11/rig.h"
#include "tests/x11/script.h"

#define SYNC "> 43 0 1:2\n"
#define INTERN "> 16 0 3:2 4:2 0:2 'ATOM\n"
#define MAP "> 8 0 2:2 0x200001:4"
#define QUERY_RENDER "> 98 0 4:2 6:2 0:2 'RENDER\n< 1 0 1:2 0:4 1 139 0 140 ...\n"
#define ENABLE_BIG "> 98 0 5:2 12:2 0:2 'BIG-REQUESTS\n< 1 0 1:2 0:4 1 133 ...\n> 133 0 1:2\n"
#define FOUR(text) text text text text
#define SIXTY_FOUR(text) FOUR(FOUR(FOUR(text)))
#define LOSE_REQUESTS "> ?40\n" MAP " x16\n"

typedef struct {
	const char *behaviour;
	const char *script; /* after the setup */
	const char *ending; /* of the log */
} Case;

static const Case cases[] = {
	{ "replies-pair-with-pipelined-requests",
	  INTERN MAP "\n> 17 0 2:2 300:4\n< 1 0 1:2 0:4 300:4 ...\n< 1 0 3:2 1:4 4:2 ... 'ATOM\n",
	  "> 1 InternAtom 12 'ATOM'\n> 2 MapWindow 8 window=2097153\n> 3 GetAtomName 8 atom=300\n"
	  "< 1 InternAtom 32 atom=300\n< 3 GetAtomName 36 'ATOM'\n" },
	{ "geometry-is-kept",
	  "> 1 24 8:2 7:4 0x50:4 -5:2 6:2 100:2 200:2 +12\n< 12 0 1:2 7:4 1:2 2:2 3:2 4:2 ...\n",
	  "> 1 CreateWindow 32 wid=7 parent=80 width=100 height=200 x=-5 y=6\n"
	  "* 1 Expose 32 window=7 width=3 height=4\n" },
	{ "override-redirect-is-found-in-the-list",
	  "> 1 24 10:2 7:4 0x50:4 +16 0x202:4 0:4 1:4\n> 2 0 5:2 7:4 0xa00:4 0:4 1:4\n"
	  "> 2 0 4:2 7:4 0x800:4 1:4\n",
	  "y=0 override-on\n> 2 ChangeWindowAttributes 20 window=7 override-off\n"
	  "> 3 ChangeWindowAttributes 16 window=7\n" },
	{ "a-new-size-is-kept-but-not-a-position",
	  "> 12 0 6:2 7:4 13:2 0:2 5:4 100:4 200:4\n> 12 0 5:2 7:4 10:2 0:2 5:4 200:4\n",
	  "> 1 ConfigureWindow 24 window=7 width=100 height=200\n"
	  "> 2 ConfigureWindow 20 window=7 width=0 height=200\n" },
	{ "send-event-keeps-the-code-and-a-client-messages-type",
	  "> 25 0 11:2 7:4 0:4 33 32 0:2 8:4 300:4 +20\n"
	  "> 25 0 11:2 7:4 0:4 2 38 0:2 8:4 300:4 +20\n",
	  "> 1 SendEvent 44 destination=7 code=33 type=300\n"
	  "> 2 SendEvent 44 destination=7 code=2 type=0\n" },
	{ "a-sent-event-keeps-little",
	  "< 0xa1 32 0:2 7:4 300:4 9:4 ...\n< 0x9f 0 0:2 0:4 7:4 1:4 31:4 9:4 ...\n"
	  "< 0x9c 0 0:2 7:4 300:4 ...\n",
	  "* 0 ClientMessage 32 window=7 type=300 sent\n"
	  "* 0 SelectionNotify 32 requestor=7 selection=1 sent\n"
	  "* 0 PropertyNotify 32 window=7 sent\n" },
	{ "double-buffer-keeps-its-windows",
	  "> 98 0 6:2 13:2 0:2 'DOUBLE-BUFFER\n< 1 0 1:2 0:4 1 145 ...\n> 145 1 4:2 7:4 8:4 +4\n"
	  "> 145 3 4:2 1:4 7:4 +4\n> 145 2 2:2 8:4\n",
	  "AllocateBackBuffer 16 window=7 buffer=8\n> 3 DOUBLE-BUFFER:SwapBuffers 16 window=7\n"
	  "> 4 DOUBLE-BUFFER:DeallocateBackBuffer 8 buffer=8\n" },
	{ "only-public-names-are-kept",
	  "> 16 0 5:2 11:2 0:2 'WM_S0_alice\n> 16 0 4:2 6:2 0:2 'WM_S12\n"
	  "> 16 0 5:2 10:2 0:2 'WM_S123456\n> 16 0 5:2 10:2 0:2 'ATOM|alice\n"
	  "> 45 0 6:2 7:4 12:2 0:2 '-*-Courier-*\n> 45 0 6:2 7:4 10:2 0:2 '-*-smith-*\n"
	  "> 92 0 5:2 7:4 6:2 0:2 'gray85\n> 16 0 4:2 5:2 0:2 'brown\n",
	  "> 1 InternAtom 20\n> 2 InternAtom 16 'WM_S12'\n> 3 InternAtom 20\n> 4 InternAtom 20\n"
	  "> 5 OpenFont 24 fid=7 '-*-Courier-*'\n> 6 OpenFont 24 fid=7\n"
	  "> 7 LookupColor 20 cmap=7 'gray85'\n> 8 InternAtom 16\n" },
	{ "a-key-event-keeps-only-its-window",
	  "< 2 38 0:2 99:4 0x50:4 7:4 8:4 1:2 2:2 3:2 4:2 5:2 1 0\n", "* 0 KeyPress 32 event=7\n" },
	{ "an-error-replaces-the-reply",
	  "> 14 0 2:2 9:4\n" SYNC "< 0 9 1:2 9:4 0:2 14 ...\n< 1 0 2:2 ...\n",
	  "! 1 Drawable 32 for GetGeometry\n< 2 GetInputFocus 32\n" },
	{ "unknown-codes-go-by-number",
	  "> 120 7 1:2\n> 200 4 2:2 0:4\n< 0 1 1:2 0:4 0:2 120 ...\n< 1 0 2:2 ...\n< 70 9 2:2 ...\n"
	  "< 35 201 2:2 0:4 6:2 ...\n< 0 222 2:2 0:4 4:2 200 ...\n",
	  "> 1 Request120 4\n> 2 Request200:4 8\n! 1 Request 32 for Request120\n"
	  "< 2 Request200:4 32\n* 2 Event70 32\n* 2 GenericEvent201:6 32\n"
	  "! 2 Error222 32 for Request200:4\n" },
	{ "length-zero-is-four-bytes-without-big-requests", "> 127 0 0:2\n" SYNC,
	  "> 1 NoOperation 4\n> 2 GetInputFocus 4\n" },
	{ "big-requests-act-before-the-reply-and-shift-fields",
	  ENABLE_BIG "> 8 0 0:2 3:4 7:4\n> 72 2 0:2 107:4 7:4 8:4 10:2 20:2 +408\n",
	  "> 3 MapWindow 12 window=7\n> 4 PutImage 428 drawable=7 width=10 height=20\n" },
	{ "an-impossible-extended-length-is-undecoded", ENABLE_BIG "> 8 0 0:2 1:4 7:4\n",
	  "> 2 BIG-REQUESTS:Enable 4\nundecoded 12\n" },
	{ "an-error-may-precede-the-end-of-its-request",
	  ENABLE_BIG "> 127 0 0:2 0x500000:4 +400\n< 0 16 3:2 0:4 0:2 127 ...\n> ?20971112\n",
	  "! 3 Length 32 for NoOperation\n> 3 NoOperation 20971520\n" },
	{ "keymap-notify-has-no-number",
	  SYNC "< 9 0 1:2 7:4 ...\n< 11 255 0xffff:2 ...\n< 0x8b 1 0x1234:2 ...\n< 1 0 1:2 ...\n",
	  "* 1 KeymapNotify 32\n* 1 KeymapNotify 32 sent\n< 1 GetInputFocus 32\n" },
	{ "generic-events-have-a-length-and-their-own-numbers",
	  "> 98 0 6:2 15:2 0:2 'XInputExtension\n< 1 0 1:2 0:4 1 131 66 129 ...\n"
	  "< 35 131 1:2 2:4 6:2 +14 7:4 +12\n< 0xa3 131 1:2 1:4 13:2 ... +4\n< 72 0 1:2 ...\n",
	  "* 1 XInputExtension:Motion 40 event=7\n* 1 XInputExtension:RawKeyPress 36 sent\n"
	  "* 1 XInputExtension:DeviceFocusIn 32 window=0\n" },
	{ "xkb-has-one-event-code",
	  "> 98 0 5:2 9:2 0:2 'XKEYBOARD\n< 1 0 1:2 0:4 1 135 85 137 ...\n< 85 2 1:2 ...\n"
	  "< 85 99 1:2 ...\n< 86 0 1:2 ...\n",
	  "* 1 XKEYBOARD:StateNotify 32\n* 1 XKEYBOARD:Event 32\n* 1 Event86 32\n" },
	{ "randr-notify-has-subtypes-and-lease-is-an-error",
	  "> 98 0 4:2 5:2 0:2 'RANDR\n< 1 0 1:2 0:4 1 140 89 147 ...\n> 140 46 2:2 5:4\n"
	  "< 90 1 1:2 ...\n< 0 151 2:2 0:4 46:2 140 ...\n",
	  "* 1 RANDR:OutputChange 32\n! 2 RANDR:Lease 32 for RANDR:FreeLease\n" },
	{ "an-extension-without-tables-keeps-its-name",
	  "> 98 0 4:2 8:2 0:2 'SECURITY\n< 1 0 1:2 0:4 1 137 86 138 ...\n> 137 1 2:2 'key!\n"
	  "< 1 0 2:2 1:4 ... 'key!\n",
	  "> 2 SECURITY:Request1 8\n< 2 SECURITY:Request1 36\n" },
	{ "extension-names-are-case-sensitive",
	  "> 98 0 4:2 6:2 0:2 'render\n< 1 0 1:2 0:4 0 139 ...\n> 139 0 3:2 +8\n",
	  "> 2 Request139:0 12\n" },
	{ "extension-errors-are-bounded-by-their-count",
	  QUERY_RENDER
	  "> 139 7 2:2 5:4\n< 0 141 2:2 0:4 7:2 139 ...\n< 0 145 2:2 0:4 7:2 139 ...\n",
	  "! 2 RENDER:Picture 32 for RENDER:FreePicture\n! 2 Error145 32 for "
	  "RENDER:FreePicture\n" },
	{ "events-may-come-between-the-replies-of-a-series",
	  "> 50 0 3:2 9:2 1:2 '*\n< 1 1 1:2 8:4 ... +32\n< 34 0 1:2 ...\n< 1 0 1:2 7:4 ... +28\n",
	  "< 1 ListFontsWithInfo 64 more\n* 1 MappingNotify 32\n< 1 ListFontsWithInfo 60\n" },
	{ "record-replies-until-end-of-data",
	  "> 98 0 4:2 6:2 0:2 'RECORD\n< 1 0 1:2 0:4 1 146 ...\n> 146 5 2:2 3:4\n< 1 4 2:2 ...\n"
	  "< 1 5 2:2 ...\n",
	  "< 2 RECORD:EnableContext 32 more\n< 2 RECORD:EnableContext 32\n" },
	{ "glx-configs-have-their-length-worked-out",
	  "> 98 0 3:2 3:2 0:2 'GLX\n< 1 0 1:2 0:4 1 150 ...\n> 150 21 2:2 0:4\n" SYNC
	  "< 1 0 2:2 6:4 2:4 3:4 ... +48\n< 1 0 3:2 ...\n",
	  "< 2 GLX:GetFBConfigs 80\n< 3 GetInputFocus 32\n" },
	{ "a-repeat-ignores-padding",
	  "> 16 0 3:2 1:2 7:2 65 1 2 3\n< 1 5 1:2 0:4 300:4 9 ...\n"
	  "> 16 0 3:2 1:2 8:2 65 4 5 6\n< 1 6 2:2 0:4 300:4 8 ...\n",
	  "< 2 InternAtom 32 atom=300 repeat\n" },
	{ "a-repeat-needs-the-same-query",
	  INTERN "< 1 0 1:2 ...\n> 16 0 3:2 4:2 0:2 'ATOP\n< 1 0 2:2 ...\n",
	  "< 2 InternAtom 32 atom=0\n" },
	{ "a-repeat-needs-the-same-answer-to-its-last-byte",
	  "> 20 0 6:2 +20 x3\n< 1 8 1:2 101:4 31:4 0:4 401:4 ... +400 1 1 1 1\n"
	  "< 1 8 2:2 101:4 31:4 0:4 401:4 ... +400 2 1 1 1\n"
	  "< 1 8 3:2 101:4 31:4 0:4 401:4 ... +400 2 9 9 9\n",
	  "< 1 GetProperty 436\n< 2 GetProperty 436\n< 3 GetProperty 436 repeat\n" },
	{ "an-answer-partly-lost-is-no-repeat",
	  "> 20 0 6:2 +20 x2\n< 1 8 1:2 1:4 31:4 0:4 4:4 ... ?4\n< 1 8 2:2 1:4 31:4 0:4 4:4 ... "
	  "?4\n",
	  "< 2 GetProperty 36\n" },
	{ "input-state-is-never-compared",
	  "> 44 0 1:2 x2\n< 1 0 1:2 2:4 +32\n< 1 0 2:2 2:4 +32\n" SYNC SYNC
	  "< 1 0 3:2 ...\n< 1 0 4:2 ...\n",
	  "< 2 QueryKeymap 40\n> 3 GetInputFocus 4\n> 4 GetInputFocus 4\n< 3 GetInputFocus 32\n"
	  "< 4 GetInputFocus 32\n" },
	{ "a-name-longer-than-its-request-is-not-kept", "> 16 0 3:2 12:2 0:2 'ATOM\n" MAP "\n",
	  "> 1 InternAtom 12\n> 2 MapWindow 8 window=2097153\n" },
	{ "a-hole-in-a-body-costs-nothing",
	  "> 72 2 1000:2 7:4 ?3992\n> 73 2 5:2 +16\n< 1 0 2:2 1000:4 +4 ?4000 +20\n",
	  "> 1 PutImage 4000 drawable=7\n> 2 GetImage 20 drawable=0 width=0 height=0 x=0 y=0\n"
	  "< 2 GetImage 4032\n" },
	{ "a-message-cut-short-is-undecoded", SYNC "> 72 2 1000:2 +20\n",
	  "> 1 GetInputFocus 4\nundecoded 24\n" },
	{ "requests-resume-after-sixteen-strict-headers", SYNC LOSE_REQUESTS SYNC "< 1 0 1:2 ...\n",
	  "> 1 GetInputFocus 4\nundecoded 168\n> GetInputFocus 4 unnumbered inferred\n"
	  "< 1 GetInputFocus 32\n" },
	{ "fifteen-headers-are-too-few", SYNC "> ?40\n" MAP " x15\n" SYNC,
	  "> 1 GetInputFocus 4\nundecoded 164\n" },
	{ "inferred-framing-must-go-on-making-sense", LOSE_REQUESTS SYNC "> 8 0 3:2 +8\n" SYNC,
	  "undecoded 168\n> GetInputFocus 4 unnumbered inferred\nundecoded 16\n" },
	{ "pixels-are-not-requests", "> ?40\n> 0x00020008:4 x400\n> 0x0005107f:4 x400\n",
	  "undecoded 3240\n" },
	{ "a-flood-of-bare-requests-resumes",
	  "> 127 0 1:2 x40\n> ?40\n> " SIXTY_FOUR("127 0 1:2 ") "43 0 1:2\n",
	  "> NoOperation 4 unnumbered inferred\n> GetInputFocus 4 unnumbered inferred\n" },
	{ "pixels-are-not-responses", "> 73 2 5:2 +16\n< ?64\n< +2048\n< 0x0001000c:4 x512\n",
	  "y=0\nundecoded 4160\n" },
	{ "responses-resume-if-they-agree-with-requests",
	  "> 43 0 1:2 x3\n< ?32\n< 34 0 1:2 0x555:4 0x666:4 ... x14\n< 1 0 2:2 ...\n< 1 0 3:2 ...\n"
	  "< 34 0 3:2 ...\n",
	  "undecoded 544\n* 3 MappingNotify 32 inferred\n" },
	{ "responses-that-agree-with-nothing-stay-undecoded",
	  SYNC "< ?32\n< 34 0 1:2 0x555:4 0x666:4 ... x40\n", "4\nundecoded 1312\n" },
	{ "uneven-replies-restore-the-numbers",
	  LOSE_REQUESTS SYNC SYNC SYNC MAP
	  "\n" SYNC SYNC
	  "< 1 0 22:2 ...\n< 1 0 23:2 ...\n< 1 0 24:2 ...\n< 1 0 26:2 ...\n< 1 0 27:2 ...\n" INTERN
	  "< 1 0 28:2 ...\n",
	  "< Unknown 32 unnumbered\n< GetInputFocus 32 unnumbered\n"
	  "> 28 InternAtom 12 'ATOM' inferred\n< 28 InternAtom 32 atom=0 inferred\n" },
	{ "even-replies-do-not",
	  LOSE_REQUESTS "> 43 0 1:2 x6\n< 1 0 22:2 ...\n< 1 0 23:2 ...\n< 1 0 24:2 ...\n"
	                "< 1 0 25:2 ...\n< 1 0 26:2 ...\n< 1 0 27:2 ...\n" SYNC,
	  "< Unknown 32 unnumbered\n> GetInputFocus 4 unnumbered inferred\n" },
};

/* Too long to play in every shape, or bound to their segments. */
static const Case unsplit_cases[] = {
	{ "pixels-are-not-bare-requests", SYNC "> ?40\n> " SIXTY_FOUR("127 0 1:2 ") "43 0 1:2\n",
	  "4\nundecoded 300\n" },
	{ "bare-requests-count-when-sent-alone", "> ?40\n> 43 0 1:2 x17\n",
	  "undecoded 104\n> GetInputFocus 4 unnumbered inferred\n" },
	{ "replies-a-period-apart-are-told-apart",
	  "> 14 0 2:2 9:4\n> 127 0 1:2 x65535\n" SYNC "< 1 0 1:2 ...\n< 1 0 1:2 ...\n",
	  "< 1 GetGeometry 32\n< 65537 GetInputFocus 32\n" },
	{ "an-error-is-placed-by-its-opcode",
	  "> 127 0 1:2 x65540\n" MAP "\n< 0 3 5:2 0:4 0:2 8 ...\n",
	  "! 65541 Window 32 for MapWindow\n" },
	{ "an-event-that-fits-two-periods-is-inferred", "> 127 0 1:2 x65540\n< 34 0 2:2 ...\n",
	  "* 2 MappingNotify 32 inferred\n" },
	{ "numbers-widen-across-the-wrap",
	  "> 127 0 1:2 x65533\n" SYNC "< 1 0 65534:2 ...\n> 127 0 1:2 x3\n< 34 0 1:2 ...\n",
	  "* 65537 MappingNotify 32\n" },
};

static void
check_shape(const Case *test, ScriptShape shape)
{
	Rig rig = rig_new();
	RecorderConnection *connection = rig_open(&rig, 6000, true);
	g_autoptr(Outcome) outcome = NULL;
	const GString *log;

	script_play(connection, SCRIPT_SETUP, shape);
	script_play(connection, test->script, shape);
	recorder_close(connection, 0);
	outcome = rig_finish(&rig, true);
	log = outcome->log;
	g_assert_cmpstr(log->str + log->len - MIN(log->len, strlen(test->ending)), ==,
	                test->ending);
}

static void
test_case(const void *test)
{
	for (size_t segment = 0; segment <= 41; segment++) {
		check_shape(test, (ScriptShape){ .segment = segment });
		check_shape(test, (ScriptShape){ .segment = segment, .big_endian = true });
	}
}

static void
test_unsplit_case(const void *test)
{
	check_shape(test, (ScriptShape){ 0 });
}

static void
add_cases(const Case *tests, size_t count, GTestDataFunc function)
{
	for (size_t i = 0; i < count; i++) {
		g_autofree char *path = g_strconcat("/framing/", tests[i].behaviour, NULL);

		g_test_add_data_func(path, &tests[i], function);
	}
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	add_cases(cases, G_N_ELEMENTS(cases), test_case);
	add_cases(unsplit_cases, G_N_ELEMENTS(unsplit_cases), test_unsplit_case);
	return g_test_run();
}
