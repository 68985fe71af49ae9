/* The ways for an application on the host to reach the screen on the desk. */
#include "lab/transport.h"

#include <sys/stat.h>

#include "common/cli.h"
#include "lab/interface.h"
#include "lab/process.h"
#include "lab/screen.h"

#define DESK_LOOPBACK REMOTE_LOOPBACK DESK_DISPLAY
#define PROXY_DISPLAY_NUMBER 10
#define PROXY_DISPLAY ":" G_STRINGIFY(PROXY_DISPLAY_NUMBER)
#define PROXY_LOOPBACK ("127.0.0.1" PROXY_DISPLAY)
#define SSH_PORT "2222"
#define VIEWER_FOLDER SANDBOX_GUEST_HOME "/.vnc"
/* TigerVNC 1.16 does not log the first. */
#define VIEWER_READY "Using pixel format|Enabling continuous updates"
#define SSH_KEY SANDBOX_GUEST_HOME "/key"

static const char *const ssh_environment[] = { "XAUTHORITY", SANDBOX_GUEST_HOME "/.Xauthority",
	                                       NULL };
/* nxproxy cuts every event to 32 bytes, so those of XInput 2 would garble the stream. */
static const char *const nx_environment[] = { "GDK_CORE_DEVICE_EVENTS", "1", "QT_XCB_NO_XI2", "1",
	                                      NULL };

const Transport transports[] = {
	{ "raw", CARRIER_TCP, AGENT_NONE },
	{ "ssh", CARRIER_SSH, AGENT_NONE },
	{ "ssh-compressed", CARRIER_SSH_COMPRESSED, AGENT_NONE },
	{ "nx", CARRIER_NX, AGENT_NONE },
	{ "nxagent", CARRIER_SSH_COMPRESSED, AGENT_NXAGENT },
	{ "xpra", CARRIER_SSH, AGENT_XPRA },
	{ "vnc", CARRIER_TCP, AGENT_VNC },
	{ "vnc-ssh", CARRIER_SSH, AGENT_VNC },
	{ "vnc-ssh-compressed", CARRIER_SSH_COMPRESSED, AGENT_VNC },
	{ "vnc-over-x", CARRIER_SSH, AGENT_VNC_OVER_X },
	{ "vnc-over-x-compressed", CARRIER_SSH_COMPRESSED, AGENT_VNC_OVER_X },
	{ 0 },
};

const Transport *
transport_find(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const Transport *transport = transports; transport->name; transport++) {
		if (g_ascii_strcasecmp(name, transport->name) == 0)
			return transport;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", transport->name);
	}
	fail(error, "'%s' is not a transport; there are %s", name, names->str);
	return NULL;
}

static bool
uses_ssh(const Transport *transport)
{
	return transport->carrier == CARRIER_SSH || transport->carrier == CARRIER_SSH_COMPRESSED;
}

void
transport_list_programs(const Transport *transport, GPtrArray *programs)
{
	const char *const *lists[] = {
		uses_ssh(transport) ? WORDS("ssh", "ssh-keygen", "sshd", "xauth") : NULL,
		transport->carrier == CARRIER_NX ? WORDS("nxproxy") : NULL,
		transport->agent == AGENT_NXAGENT ? WORDS("nxagent") : NULL,
		transport->agent == AGENT_XPRA ? WORDS("xpra") : NULL,
		transport_is_vnc(transport) ? WORDS("Xvnc", "vncviewer") : NULL,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		for (const char *const *name = lists[i]; name && *name; name++)
			g_ptr_array_add(programs, (char *)*name);
}

/* One throw-away key serves for both the host and the guest. The session only holds the tunnel
 * open: the application joins it as if from a second terminal, with the user's own environment. */
static bool
start_ssh(const Site *host, const Site *desk, const Link *link, bool compressed, GError **error)
{
	ProcessSpec keygen = {
		.site = host,
		.role = ROLE_GUEST,
		.argv = WORDS("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", (SSH_KEY)),
	};
	ProcessSpec server = {
		.site = host,
		.role = ROLE_GUEST,
		.argv = WORDS("sshd", "-De", "-f/dev/null", "-h" SSH_KEY, "-p" SSH_PORT,
		              "-oAuthorizedKeysFile=" SSH_KEY ".pub", "-oStrictModes=no",
		              "-oPidFile=none", "-oX11Forwarding=yes",
		              "-oX11DisplayOffset=" G_STRINGIFY(PROXY_DISPLAY_NUMBER)),
	};
	ProcessSpec client = {
		.site = desk,
		.role = ROLE_GUEST,
		.argv = WORDS(
			"ssh", "-Fnone", "-Y", "-l" SANDBOX_GUEST, "-i" SSH_KEY, "-p" SSH_PORT,
			"-oBatchMode=yes", "-oStrictHostKeyChecking=accept-new",
			compressed ? "-oCompression=yes" : "-oCompression=no",
			"-L" VNC_PORT ":127.0.0.1:" VNC_PORT, interface_address(link, END_HOST),
			"echo ready $DISPLAY && exec sleep infinity"),
		.display = DESK_LOOPBACK,
	};

	return process_run(&keygen, error) && process_serve(&server, "Server listening", error) &&
	       process_serve(&client, "^ready", error);
}

/* The setting that a user of such a link would choose. "lan" would not compress at all. */
static const char *
nx_link(const Link *link)
{
	double rate = link->rate_bps;

	return !rate || rate > 2e6 ? "wan" : rate > 256e3 ? "adsl" : rate > 64e3 ? "isdn" : "modem";
}

static bool
start_nx(const Site *host, const Site *desk, const Link *link, GError **error)
{
	g_autofree char *options =
		g_strdup_printf("nx/nx,link=%s,accept=%s" PROXY_DISPLAY, nx_link(link),
	                        interface_address(link, END_DESK));
	g_autofree char *peer = g_strconcat(interface_host(link, END_HOST), PROXY_DISPLAY, NULL);
	ProcessSpec near_application = {
		.site = host,
		.role = ROLE_GUEST,
		.argv = WORDS("nxproxy", "-C", options),
	};
	ProcessSpec near_server = {
		.site = desk,
		.role = ROLE_GUEST,
		.argv = WORDS("nxproxy", "-S", peer),
		.display = DESK_LOOPBACK,
	};

	if (!process_serve(&near_application, "Waiting for connection", error) ||
	    !process_serve(&near_server, "Session started", error))
		return false;
	/* nxproxy delays the first connection of a session by some seconds, so make that one now.
	 * It does not matter whether the server accepts it. */
	xcb_disconnect(screen_connect(host, PROXY_LOOPBACK, NULL));
	return true;
}

static bool
start_viewer(const Transport *transport, const Site *host, const Site *desk, const Link *link,
             const Desktop *desktop, GError **error)
{
	bool on_host = transport->agent == AGENT_VNC_OVER_X;
	/* Without a key for its menu, the viewer shows no fading hint, which would change the
	 * screen. TigerVNC 1.16 renamed the setting. An unknown one is an error only on the command
	 * line. */
	static const char settings[] = "TigerVNC Configuration file Version 1.0\n"
				       "MenuKey=\nShortcutModifiers=\n";
	g_autofree char *server =
		g_strconcat(uses_ssh(transport) ? "127.0.0.1" : interface_host(link, END_HOST),
	                    "::" VNC_PORT, NULL);
	ProcessSpec viewer = {
		.site = on_host ? host : desk,
		.argv = WORDS("vncviewer", "-geometry=+0+0", "-RemoteResize=0",
		              "-AlertOnFatalError=0", "-ReconnectOnError=0", server),
		.more_argv = (const char *const *)desktop->viewer_args,
		.display = on_host                ? PROXY_LOOPBACK
		           : desktop->own_display ? DESK_LOOPBACK
		                                  : DESK_DISPLAY,
		.environment = on_host ? ssh_environment : NULL,
	};

	mkdir(VIEWER_FOLDER, 0700);
	return g_file_set_contents(VIEWER_FOLDER "/default.tigervnc", settings, -1, error) &&
	       process_serve(&viewer, VIEWER_READY, error);
}

/* All that xpra forwards besides windows and input would reach outside the sandbox. */
#define XPRA_OPTIONS                                                                               \
	"--mmap=no", "--speaker=no", "--microphone=no", "--webcam=no", "--printing=no",            \
		"--notifications=no", ("--socket-dirs=" SANDBOX_GUEST_HOME)

static bool
start_xpra(const Site *host, const Site *desk, const Desktop *desktop, GError **error)
{
	g_autofree char *xvfb =
		g_strdup_printf("--xvfb=Xvfb -ac -noreset -listen tcp +extension Composite -dpi 96 "
	                        "-screen 0 %sx24",
	                        desktop->size);
	ProcessSpec server = {
		.site = host,
		.role = ROLE_GUEST,
		.argv = WORDS("xpra", "start", (":" G_STRINGIFY(VNC_DISPLAY_NUMBER)), xvfb,
		              XPRA_OPTIONS, "--daemon=no", ("--bind-tcp=127.0.0.1:" VNC_PORT),
		              "--html=no", "--mdns=no", "--pulseaudio=no", "--dbus-launch=",
		              "--dbus-control=no", "--systemd-run=no", "--start-via-proxy=no"),
		/* Debian's settings would start a whole session. */
		.environment = WORDS("XPRA_SYSTEM_CONF_DIRS", (SANDBOX_GUEST_HOME)),
	};
	ProcessSpec client = {
		.site = desk,
		.role = ROLE_GUEST,
		.argv = WORDS("xpra", "attach", ("tcp://127.0.0.1:" VNC_PORT), XPRA_OPTIONS,
		              "--opengl=no", "--tray=no", "--desktop-scaling=no"),
		.display = desktop->own_display ? DESK_LOOPBACK : DESK_DISPLAY,
	};

	return process_serve(&server, "xpra is ready", error) &&
	       process_serve(&client, "Attached to", error);
}

char *
transport_nxagent_script(void)
{
	return cli_sibling(TRANSPORT_NXAGENT_SCRIPT);
}

bool
transport_start(const Transport *transport, const Site *host, const Site *desk, const Link *link,
                const Desktop *desktop, DisplayAccess *access, GError **error)
{
	*access =
		(DisplayAccess){ false, interface_host(link, END_DESK), DESK_DISPLAY_NUMBER, NULL };
	if (uses_ssh(transport)) {
		/* As sshd sets it. Some libraries find the cookie under no other name. */
		*access =
			(DisplayAccess){ true, "localhost", PROXY_DISPLAY_NUMBER, ssh_environment };
		if (!start_ssh(host, desk, link, transport->carrier == CARRIER_SSH_COMPRESSED,
		               error))
			return false;
	} else if (transport->carrier == CARRIER_NX) {
		*access =
			(DisplayAccess){ true, "127.0.0.1", PROXY_DISPLAY_NUMBER, nx_environment };
		if (!start_nx(host, desk, link, error))
			return false;
	}
	if (!transport_sends_pictures(transport))
		return true;
	*access = (DisplayAccess){ true, "127.0.0.1", VNC_DISPLAY_NUMBER, NULL };
	if (transport->agent == AGENT_XPRA)
		return start_xpra(host, desk, desktop, error);
	return desktop_start_xvnc(desktop, host, error) &&
	       start_viewer(transport, host, desk, link, desktop, error);
}
