/* A terminal that is redrawn in place. */
#include "analyse/live/screen.h"

#include <curses.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

enum {
	KEY_CONTROL_L = 'L' & 0x1f,
};

struct LiveScreen {
	FILE *keys;
	SCREEN *terminal;
};

LiveScreen *
live_screen_new(void)
{
	if (!isatty(STDOUT_FILENO))
		return NULL;

	LiveScreen *screen = g_new0(LiveScreen, 1);

	/* The portable archive's ncurses does not know where this system keeps its terminals. */
	g_setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo:", FALSE);
	screen->keys = fopen("/dev/tty", "re") ?: fopen("/dev/null", "re");
	screen->terminal = screen->keys ? newterm(NULL, stdout, screen->keys) : NULL;
	if (!screen->terminal || !tigetstr("cup")) {
		live_screen_free(screen);
		return NULL;
	}
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	curs_set(0);
	return screen;
}

void
live_screen_free(LiveScreen *screen)
{
	if (!screen)
		return;
	if (screen->terminal) {
		endwin();
		delscreen(screen->terminal);
	}
	if (screen->keys)
		fclose(screen->keys);
	g_free(screen);
}

int
live_screen_height(const LiveScreen *screen)
{
	return LINES;
}

void
live_screen_show(LiveScreen *screen, const char *text)
{
	g_autofree char *local = NULL;
	const char *charset;

	g_get_charset(&charset);
	local = g_convert_with_fallback(text, -1, charset, "UTF-8", "?", NULL, NULL, NULL);
	text = local ?: text;
	erase();
	for (int row = 0; *text && row < LINES; row++) {
		int length = strcspn(text, "\n");

		move(row, 0);
		attrset(row ? A_NORMAL : A_BOLD);
		addnstr(text, length);
		/* What has wrapped is wiped. */
		if (move(row + 1, 0) == OK)
			clrtobot();
		text += length + !!text[length];
	}
	refresh();
}

bool
live_screen_poll(LiveScreen *screen)
{
	for (int key; (key = getch()) != ERR;) {
		if (key == 'q' || key == 'Q')
			return false;
		if (key == KEY_CONTROL_L)
			clearok(curscr, TRUE);
	}
	return true;
}
