/* The table of switches. lab/studies/remedies.py measures each. */
#include "common/switches.h"

#include <string.h>

const Switch switches[] = {
	{
		.name = "no-input-method",
		/* No input method has this name. "none" would select Xlib's own. */
		.variables = "XMODIFIERS=@im=nothing",
		.in_use = "^XMODIFIERS=@im=nothing$",
		.toolkit = TOOLKIT_TK,
		.requests = { "GetWindowAttributes" },
		.finding = "input_method",
		.removes_all = true,
		.cause = "input method set-up",
		.loses = "dead keys and input methods",
	},
	{
		.name = "c-locale",
		.variables = "LC_ALL=C",
		.in_use =
			"^LC_ALL=(C|POSIX)$|\\A(?!(?s:.*)^(LC_ALL|LC_CTYPE|LANG)=(?!(C|POSIX)?$))",
		.toolkit = TOOLKIT_XT,
		.requests = { "ListFonts" },
		.cause = "a search for fonts",
		.loses = "translations and non-ASCII text",
	},
	{
		.name = "xterm-no-icon",
		.program = "xterm",
		.options = "-xrm '*iconHint:none'",
		.in_use = "iconHint",
		.toolkit = TOOLKIT_XT,
		.requests = { "AllocColor" },
		.removes_all = true,
		.cause = "choosing the colours of its icon",
		.loses = "the icon",
	},
	{
		.name = "xterm-small-fonts",
		.program = "xterm",
		.options = "-fn fixed -fb fixed -fw fixed -fwb fixed",
		.in_use = "^-fn$",
		.toolkit = TOOLKIT_XT,
		.requests = { "QueryFont" },
		.cause = "Unicode fonts",
		.loses = "your font, and text beyond Latin-1",
	},
	{
		.name = "gtk3-no-opengl",
		.variables = "GDK_GL=disable",
		.in_use = "^GDK_GL=.*disable",
		.toolkit = TOOLKIT_GTK3,
		.requests = { "GLX:" },
		.cause = "starting OpenGL",
		.loses = "3D views",
	},
	{
		.name = "gtk3-plain-input",
		.variables = "GDK_CORE_DEVICE_EVENTS=1",
		.in_use = "^GDK_CORE_DEVICE_EVENTS=",
		.toolkit = TOOLKIT_GTK3,
		.requests = { "XInputExtension:" },
		.cause = "device queries",
		.loses = "smooth scrolling, touch and pens",
	},
	{
		.name = "gtk4-no-opengl",
		.variables = "GSK_RENDERER=cairo GDK_DEBUG=gl-disable",
		.in_use = "^GDK_DEBUG=.*gl-disable|^GDK_DISABLE=.*gl",
		.toolkit = TOOLKIT_GTK4,
		.requests = { "GLX:" },
		.cause = "drawing with OpenGL",
		.loses = "3D views and some effects",
	},
	{
		.name = "qt-no-opengl",
		.variables = "QT_XCB_GL_INTEGRATION=none QT_QUICK_BACKEND=software",
		.in_use = "^QT_XCB_GL_INTEGRATION=none$",
		.toolkit = TOOLKIT_QT,
		.requests = { "GLX:" },
		.cause = "starting OpenGL",
		.loses = "3D views and some effects",
	},
	{
		.name = "java-xrender",
		/* Unlike JAVA_TOOL_OPTIONS, this overrides the options of a start-up script. */
		.variables = "_JAVA_OPTIONS=\"${_JAVA_OPTIONS-} -Dsun.java2d.xrender=true "
			     "-Dsun.java2d.opengl=false\"",
		.in_use = "^_JAVA_OPTIONS=.*xrender=true",
		.toolkit = TOOLKIT_JAVA,
		.requests = { "GetImage", "GLX:" },
		.cause = "copying pictures",
		.loses = "the program's choice of renderer",
	},
	{
		.name = "emacs-plain-frame",
		.program = "emacs",
		.options = "--basic-display",
		.in_use = "^(-D|--basic-display)$",
		.toolkit = TOOLKIT_EMACS,
		.requests = { "GetInputFocus", "TranslateCoordinates" },
		.cause = "laying out bars",
		.loses = "the menu, tool and scroll bars",
	},
	{ 0 },
};

G_STATIC_ASSERT(G_N_ELEMENTS(switches) <= 8 * sizeof(SwitchSet));

SwitchSet
switches_named(const char *name)
{
	for (unsigned i = 0; switches[i].name; i++)
		if (g_str_equal(name, switches[i].name))
			return 1U << i;
	return 0;
}

char *
switches_names(SwitchSet set, const char *separator)
{
	GString *names = g_string_new(NULL);

	for (unsigned i = 0; switches[i].name; i++)
		if (set >> i & 1)
			g_string_append_printf(names, "%s%s", names->len ? separator : "",
			                       switches[i].name);
	return g_string_free(names, FALSE);
}

/* As "emacs", "/usr/bin/emacs-gtk" and "uxterm" do. */
static bool
names_program(const char *word, const char *program)
{
	g_autofree char *name = g_path_get_basename(word);

	return !strpbrk(word, "= ") && strstr(name, program);
}

SwitchSet
switches_in_use(char **environment, char **command)
{
	g_autofree char *variables = g_strjoinv("\n", environment);
	g_autofree char *words = g_strjoinv("\n", command);
	g_autofree char *lines = g_strjoin("\n", variables, words, NULL);
	SwitchSet set = 0;

	for (const Switch *entry = switches; entry->name; entry++) {
		if (entry->program && !strstr(words, entry->program))
			continue;
		if (g_regex_match_simple(entry->in_use, lines, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
			set |= 1U << (entry - switches);
	}
	return set;
}

/* Quotes only what a shell would change, or take for a variable. */
static void
append_word(GString *line, const char *word, bool first)
{
	bool plain = g_regex_match_simple("^[\\w%+,./:=@-]+\\z", word, G_REGEX_RAW, 0) &&
	             !(first && strchr(word, '='));
	g_autofree char *quoted = plain ? g_strdup(word) : g_shell_quote(word);

	g_string_append_printf(line, "%s%s", first ? "" : " ", quoted);
}

char *
switches_apply(SwitchSet set, const char *const *command)
{
	GString *line = g_string_new(NULL);

	for (unsigned i = 0; switches[i].name; i++) {
		if (set >> i & 1 && switches[i].variables) {
			g_string_append_printf(line, "%s ", switches[i].variables);
			set &= ~(1U << i);
		}
	}
	for (const char *const *word = command; *word; word++) {
		append_word(line, *word, word == command);
		for (unsigned i = 0; switches[i].name; i++) {
			if (set >> i & 1 && names_program(*word, switches[i].program)) {
				g_string_append_printf(line, " %s", switches[i].options);
				set &= ~(1U << i);
			}
		}
	}
	return g_string_free(line, set != 0);
}
