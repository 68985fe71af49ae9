/* Pairs of Xlib programs: `advice NAME before` earns a finding, and `advice NAME after` follows its
 * advice to the letter. habits.c has those that use XCB. */
#include <GL/glx.h>
#include <X11/Xatom.h>
#include <X11/Xlib-xcb.h>
#include <X11/Xutil.h>
#include <X11/extensions/shape.h>
#include <X11/extensions/sync.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xcb/xcbext.h>
#include <xcb/xtest.h>

enum {
	TIMES = 24,
	SIDE = 400,
};

static Display *display;
static Window root, window;
static GC gc;
static char pixels[SIDE * SIDE * 4];

static XEvent
wait_for(int type)
{
	XEvent event;

	do
		XNextEvent(display, &event);
	while (event.type != type);
	return event;
}

static void
show_window(void)
{
	XMapWindow(display, window);
	wait_for(Expose);
}

static void
put_image(Drawable drawable, int side)
{
	XImage *image = XCreateImage(display, NULL, 24, ZPixmap, 0, pixels, side, side, 32, 0);

	XPutImage(display, drawable, gc, image, 0, 0, 0, 0, side, side);
	XFree(image);
}

static Window
new_child(void)
{
	return XCreateSimpleWindow(display, window, 0, 0, 1, 1, 0, 0, 0);
}

static void
reconnect(bool before)
{
	for (int i = 0; i < 6 && before; i++)
		XCloseDisplay(XOpenDisplay(NULL));
}

static void
run_synchronously(bool before)
{
	XSynchronize(display, before);
	for (int i = 0; i < 4; i++) {
		Window child = new_child();

		XSelectInput(display, child, KeyPressMask);
		XStoreName(display, child, "child");
		XResizeWindow(display, child, 2, 2);
		XMapWindow(display, child);
		XClearWindow(display, child);
		XDrawPoint(display, child, gc, 0, 0);
		XUnmapWindow(display, child);
		XDestroyWindow(display, child);
	}
}

static void
make_input_contexts(bool before)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	XSetLocaleModifiers("@im=none");

	XIM method = XOpenIM(display, NULL, NULL, NULL);

	for (int i = 0; i < (before ? TIMES : 1); i++)
		XDestroyIC(XCreateIC(method, XNInputStyle, XIMPreeditNothing | XIMStatusNothing,
		                     XNClientWindow, new_child(), NULL));
	XCloseIM(method);
}

/* Sends the selection by ICCCM's incremental transfer, as a client of its own. */
static void
own_selection(Atom incr, int piece, int ready)
{
	display = XOpenDisplay(NULL);
	window = XCreateSimpleWindow(display, root, 0, 0, 1, 1, 0, 0, 0);
	XSetSelectionOwner(display, XA_PRIMARY, window, CurrentTime);
	XSync(display, False);
	close(ready);

	XSelectionRequestEvent request = wait_for(SelectionRequest).xselectionrequest;
	XEvent notice = { .xselection = { .type = SelectionNotify,
		                          .requestor = request.requestor,
		                          .selection = XA_PRIMARY,
		                          .target = XA_STRING,
		                          .property = request.property } };
	long size = 60000;

	XSelectInput(display, request.requestor, PropertyChangeMask);
	XChangeProperty(display, request.requestor, request.property, incr, 32, PropModeReplace,
	                (unsigned char *)&size, 1);
	XSendEvent(display, request.requestor, False, 0, &notice);
	for (long length = 1; length; size -= length) {
		while (wait_for(PropertyNotify).xproperty.state != PropertyDelete)
			;
		length = size < piece ? size : piece;
		XChangeProperty(display, request.requestor, request.property, XA_STRING, 8,
		                PropModeReplace, (unsigned char *)pixels, length);
	}
	XCloseDisplay(display);
}

static unsigned long
take_property(void)
{
	unsigned long length, left;
	unsigned char *data;
	Atom type;
	int format;

	XGetWindowProperty(display, window, XA_NOTICE, 0, 1 << 20, False, AnyPropertyType, &type,
	                   &format, &length, &left, &data);
	XFree(data);
	XDeleteProperty(display, window, XA_NOTICE);
	return length;
}

static void
paste(bool before)
{
	Atom incr = XInternAtom(display, "INCR", False);
	int ready[2];
	char byte;

	if (pipe(ready) != 0)
		exit(1);
	if (fork() == 0) {
		own_selection(incr, before ? 2000 : 256000, ready[1]);
		_exit(0);
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1) != 0)
		exit(1);
	XSelectInput(display, window, PropertyChangeMask);
	XConvertSelection(display, XA_PRIMARY, XA_STRING, XA_NOTICE, window, CurrentTime);
	wait_for(SelectionNotify);
	while (take_property())
		while (wait_for(PropertyNotify).xproperty.state != PropertyNewValue)
			;
	wait(NULL);
}

static GLXContext
start_opengl(void)
{
	XVisualInfo *visual =
		glXChooseVisual(display, 0, (int[]){ GLX_RGBA, GLX_DOUBLEBUFFER, None });
	GLXContext context = glXCreateContext(display, visual, NULL, True);
	XSetWindowAttributes attributes = { .colormap = XCreateColormap(
						    display, root, visual->visual, AllocNone) };

	window = XCreateWindow(display, root, 0, 0, SIDE, SIDE, 0, visual->depth, InputOutput,
	                       visual->visual, CWColormap | CWBorderPixel, &attributes);
	XFree(visual);
	XMapWindow(display, window);
	glXMakeCurrent(display, window, context);
	return context;
}

static void
start_unused_opengl(bool before)
{
	if (before)
		start_opengl();
}

static void
draw_with_opengl(bool before)
{
	start_opengl();
	for (int i = 0; i < 8; i++) {
		if (before) {
			glClear(GL_COLOR_BUFFER_BIT);
			glXSwapBuffers(display, window);
		} else {
			XClearWindow(display, window);
		}
	}
}

static void
answer_keys(bool before)
{
	xcb_connection_t *xcb = XGetXCBConnection(display);

	show_window();
	XSetInputFocus(display, window, RevertToNone, CurrentTime);
	for (int i = 0; i < 8; i++) {
		xcb_test_fake_input(xcb, KeyPress, 38, CurrentTime, None, 0, 0, 0);
		xcb_test_fake_input(xcb, KeyRelease, 38, CurrentTime, None, 0, 0, 0);
		xcb_flush(xcb);
		wait_for(KeyPress);
		put_image(window, before ? SIDE : 16);
		/* The user looks before typing on. */
		XSync(display, False);
	}
}

static void
allocate_colours(bool before)
{
	for (int i = 0; i < TIMES; i++) {
		XColor colour = { .pixel = i, .blue = i << 8 };

		if (before)
			XAllocColor(display, DefaultColormap(display, 0), &colour);
		XSetForeground(display, gc, colour.pixel);
	}
}

static void
make_font_sets(bool before)
{
	setlocale(LC_CTYPE, "C");
	for (int i = 0; i < (before ? TIMES : 1); i++) {
		char **missing;
		int count;

		XFreeFontSet(display, XCreateFontSet(display, "-misc-fixed-medium-r-*--13-*",
		                                     &missing, &count, NULL));
		XFreeStringList(missing);
	}
}

static void
measure_own_windows(bool before)
{
	for (int i = 0; i < TIMES; i++) {
		Window child = new_child();

		if (before)
			XGetWindowAttributes(display, child, &(XWindowAttributes){ 0 });
	}
}

static void
look_up_again(bool before)
{
	XColor colour;

	for (int i = 0; i < (before ? TIMES : 1); i++)
		XAllocNamedColor(display, DefaultColormap(display, 0), "white", &colour, &colour);
}

static char **
make_names(void)
{
	static char texts[TIMES][20], *names[TIMES];

	for (int i = 0; i < TIMES; i++)
		snprintf(names[i] = texts[i], sizeof(texts[i]), "NAME_%d", i);
	return names;
}

static void
query_extensions(bool before)
{
	char **names = make_names();
	int number;

	for (int i = 0; i < TIMES && before; i++)
		XQueryExtension(display, names[i], &number, &number, &number);
	if (!before)
		XFreeExtensionList(XListExtensions(display, &number));
}

static void
start_unused_extensions(bool before)
{
	int number;

	if (before) {
		XShapeQueryVersion(display, &number, &number);
		XSyncInitialize(display, &number, &number);
	}
}

static void
intern_atoms(bool before)
{
	char **names = make_names();

	for (int i = 0; i < TIMES && before; i++)
		XInternAtom(display, names[i], False);
	if (!before)
		XInternAtoms(display, names, TIMES, False, (Atom[TIMES]){ 0 });
}

static void
name_atoms(bool before)
{
	Atom atoms[TIMES];
	char *names[TIMES];

	for (int i = 0; i < TIMES; i++) {
		atoms[i] = i + 1;
		names[i] = before ? XGetAtomName(display, atoms[i]) : NULL;
	}
	if (!before)
		XGetAtomNames(display, atoms, TIMES, names);
	for (int i = 0; i < TIMES; i++)
		XFree(names[i]);
}

static void
read_properties(bool before)
{
	xcb_connection_t *xcb = XGetXCBConnection(display);
	xcb_get_property_cookie_t cookies[TIMES];

	for (int i = 0; i < TIMES; i++) {
		if (before)
			XGetTextProperty(display, root, &(XTextProperty){ 0 }, XA_WM_COMMAND + i);
		else
			cookies[i] = xcb_get_property(xcb, 0, root, XA_WM_COMMAND + i, 0, 0, 100);
	}
	for (int i = 0; i < TIMES && !before; i++)
		free(xcb_get_property_reply(xcb, cookies[i], NULL));
}

static void
poll_focus(bool before)
{
	XSelectInput(display, window, before ? 0 : FocusChangeMask);
	for (int i = 0; i < TIMES && before; i++)
		XGetInputFocus(display, &(Window){ 0 }, &(int){ 0 });
}

static void
poll_pointer(bool before)
{
	Window other;
	int at;

	XSelectInput(display, window, before ? 0 : PointerMotionMask);
	for (int i = 0; i < TIMES && before; i++)
		XQueryPointer(display, window, &other, &other, &at, &at, &at, &at, (unsigned *)&at);
}

static void
sync_often(bool before)
{
	for (int i = 0; i < TIMES; i++) {
		XClearWindow(display, window);
		if (before)
			XSync(display, False);
		else
			XFlush(display);
	}
}

static void
read_back(bool before)
{
	Pixmap pixmap = XCreatePixmap(display, root, SIDE, SIDE, 24);

	for (int i = 0; i < TIMES; i++) {
		if (before)
			XDestroyImage(XGetImage(display, pixmap, 0, 0, 60, 60, AllPlanes, ZPixmap));
		put_image(pixmap, 8);
	}
}

static void
send_images(bool before)
{
	Pixmap pixmap = XCreatePixmap(display, root, SIDE, SIDE, 24);

	for (int i = 0; i < 2 * TIMES; i++) {
		if (before || !i)
			put_image(pixmap, SIDE / 2);
		XCopyArea(display, pixmap, window, gc, 0, 0, SIDE, SIDE, 0, 0);
	}
}

static void
set_icons(bool before)
{
	for (int i = 0; i < (before ? 12 : 1); i++)
		XChangeProperty(display, window, XA_BITMAP, XA_CARDINAL, 8, PropModeReplace,
		                (unsigned char *)pixels, before ? 200000 : 4096);
}

static void
scroll_text(bool before)
{
	for (int line = before ? 0 : 9975; line < 10000; line++)
		XDrawImageString(display, window, gc, 0, line % 25 * 16, pixels, 250);
}

static void
flood(bool before)
{
	for (int i = 0; i < 100000 && before; i++)
		XSetWindowBorder(display, window, 0);
}

static void
select_too_much(bool before)
{
	XSelectInput(display, window, before ? SubstructureNotifyMask : 0);
	for (int i = 0; i < 100; i++)
		new_child();
	for (int i = 0; i < 400; i++) {
		XMapSubwindows(display, window);
		XUnmapSubwindows(display, window);
	}
}

static void
load_fonts(bool before)
{
	for (int i = 0; i < (before ? TIMES : 1); i++) {
		char name[32];

		snprintf(name, sizeof(name), "-misc-fixed-*-%d-*", i + 1);
		XFreeFontNames(XListFonts(display, name, 1, &(int){ 0 }));
	}
}

static void
ask_about_devices(bool before)
{
	int number;

	if (!before)
		return;
	XFreeModifiermap(XGetModifierMapping(display));
	XGetPointerMapping(display, (unsigned char[256]){ 0 }, 256);
	XFree(XGetKeyboardMapping(display, 38, 1, &number));
	XFree(XGetKeyboardMapping(display, 39, 1, &number));
}

static void
ask_several_things(bool before)
{
	xcb_connection_t *xcb = XGetXCBConnection(display);
	unsigned sequences[6], count = 0;

#define ASK(cookie)                                                                                \
	(before ? free(xcb_wait_for_reply(xcb, (cookie).sequence, NULL))                           \
	        : (void)(sequences[count++] = (cookie).sequence))
	ASK(xcb_get_screen_saver(xcb));
	ASK(xcb_get_font_path(xcb));
	ASK(xcb_list_hosts(xcb));
	ASK(xcb_query_tree(xcb, root));
	ASK(xcb_get_keyboard_control(xcb));
	ASK(xcb_get_pointer_control(xcb));
	for (unsigned i = 0; i < count; i++)
		free(xcb_wait_for_reply(xcb, sequences[i], NULL));
}

/* Asks the same four things whenever its window has moved. */
static void
follow_window(bool before)
{
	Window other, *children;
	unsigned size;
	int at;

	XSelectInput(display, window, StructureNotifyMask);
	for (int i = 1; i <= TIMES; i++) {
		XMoveWindow(display, window, i, 0);
		wait_for(ConfigureNotify);
		XGetGeometry(display, window, &other, &at, &at, &size, &size, &size, &size);
		XTranslateCoordinates(display, window, root, 0, 0, &at, &at, &other);
		XTranslateCoordinates(display, window, root, SIDE, SIDE, &at, &at, &other);
		XQueryTree(display, window, &other, &other, &children, &size);
	}
}

static const struct {
	const char *name;
	void (*act)(bool before);
} pairs[] = {
	{ "reconnect", reconnect },
	{ "synchronous", run_synchronously },
	{ "input-contexts", make_input_contexts },
	{ "paste", paste },
	{ "start-opengl", start_unused_opengl },
	{ "draw-opengl", draw_with_opengl },
	{ "keys", answer_keys },
	{ "colours", allocate_colours },
	{ "font-sets", make_font_sets },
	{ "own-windows", measure_own_windows },
	{ "look-up-again", look_up_again },
	{ "query-extensions", query_extensions },
	{ "start-extensions", start_unused_extensions },
	{ "atoms", intern_atoms },
	{ "atom-names", name_atoms },
	{ "properties", read_properties },
	{ "focus", poll_focus },
	{ "pointer", poll_pointer },
	{ "sync", sync_often },
	{ "read-back", read_back },
	{ "images", send_images },
	{ "icons", set_icons },
	{ "text", scroll_text },
	{ "flood", flood },
	{ "events", select_too_much },
	{ "fonts", load_fonts },
	{ "devices", ask_about_devices },
	{ "several", ask_several_things },
	{ "sequence", follow_window },
};

int
main(int argc, char **argv)
{
	display = XOpenDisplay(NULL);
	if (argc != 3 || !display)
		return 2;
	root = DefaultRootWindow(display);
	window = XCreateSimpleWindow(display, root, 0, 0, SIDE, SIDE, 0, 0, 0);
	gc = DefaultGC(display, 0);
	XSetGraphicsExposures(display, gc, False);
	XSelectInput(display, window, KeyPressMask | ExposureMask);

	for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs); i++) {
		if (strcmp(argv[1], pairs[i].name) == 0) {
			pairs[i].act(strcmp(argv[2], "before") == 0);
			XCloseDisplay(display);
			return 0;
		}
	}
	return 2;
}
