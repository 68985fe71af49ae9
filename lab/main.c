/* xcaplab: runs X applications across an emulated network link. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "common/cli.h"
#include "lab/options.h"
#include "lab/result.h"

static bool
prepare(Options *options, GError **error)
{
	Plan *plan = &options->plan;

	if (options->own_display &&
	    !(plan->experiment.desktop.own_display = own_display_find(error)))
		return false;
	for (guint i = 0; i < plan->transports->len; i++) {
		Experiment experiment = plan->experiment;

		experiment.transport = plan->transports->pdata[i];
		if (!experiment_check(&experiment, error))
			return false;
	}
	return true;
}

static int
run_once(const Options *options)
{
	const Experiment *experiment = &options->plan.experiment;
	FILE *out = g_str_equal(options->output, "-") ? stderr : stdout;
	g_autoptr(GError) error = NULL;
	Result result;

	if (!result_measure(&result, experiment, options->output, options->json, &error))
		return cli_failure(error);

	g_autofree char *text =
		(options->json ? result_to_json : result_to_text)(&result, experiment);

	if (fputs(text, out) < 0 || fflush(out) != 0) {
		cli_say("cannot print the result: %s", g_strerror(errno));
		return EXIT_FAILURE;
	}
	if (isnan(result.figures[FIGURE_DURATION]))
		cli_say("the command made no X connection to its $DISPLAY");
	else if (experiment->link.rtt_ns && !result_was_punctual(&result, &experiment->link))
		cli_say("the link was slower than asked, because this machine was too busy");
	return result.figures[FIGURE_STATUS];
}

int
main(int argc, char **argv)
{
	g_auto(Options) options;
	g_autoptr(GError) error = NULL;

	options_parse(&options, argc, argv);
	if (!prepare(&options, &error))
		return cli_failure(error);
	return options.matrix ? matrix_run(&options.plan) : run_once(&options);
}
