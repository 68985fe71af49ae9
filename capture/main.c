/* xcap: records the X protocol from a command, a process, an interface or capture files. */
#include <signal.h>

#include "capture/attach/attach.h"
#include "capture/controls.h"
#include "capture/file/convert.h"
#include "capture/live/sniff.h"
#include "capture/marks.h"
#include "capture/privileges.h"
#include "capture/relay/relay.h"
#include "common/cli.h"

static int
relay_command(const CaptureOptions *options)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Recording) recording =
		recording_new(options, options->local ? "relay-local" : "relay", &error);
	Controls *controls;
	int status = 0;

	if (!recording)
		return cli_failure(error);
	controls = controls_new(recording, 0);
	if (!relay_run(recording, controls, &status, &error))
		recording_fail(recording, error);
	controls_free(controls);
	return recording_finish(recording, status);
}

int
main(int argc, char **argv)
{
	g_auto(CaptureOptions) options = { 0 };

	options_parse(&options, argc, argv);
	if (options.mark)
		return mark_send(options.mark);
	/* A closed pipe or a file size limit is a failure to write, like a full disk. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	privileges_restore_environment();

	if (options.captures)
		return convert_run(&options);
	if (options.pid)
		return attach_run(&options);
	return options.interface ? sniff_run(&options) : relay_command(&options);
}
