/* xcaplab: runs X applications across an emulated network link. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "common/cli.h"
#include "lab/advise.h"
#include "lab/options.h"
#include "lab/result.h"
#include "lab/sandbox.h"

static bool
prepare(LabOptions *options, GError **error)
{
	MatrixPlan *plan = &options->plan;

	if (options->own_display &&
	    !(plan->experiment.desktop.own_display = own_display_find(error)))
		return false;
	for (guint i = 0; i < plan->routes->len; i++) {
		Experiment experiment = plan->experiment;
		const MatrixRoute *route = &g_array_index(plan->routes, MatrixRoute, i);

		experiment.link = route->link;
		experiment.transport = route->transport;
		if (!experiment_check(&experiment, error))
			return false;
	}
	return true;
}

static int
run_once(const LabOptions *options)
{
	const Experiment *experiment = &options->plan.experiment;
	FILE *out = g_str_equal(options->output, "-") ? stderr : stdout;
	g_autoptr(GError) error = NULL;
	g_auto(RunResult) result;

	if (!result_measure(&result, experiment, options->output, options->json, &error))
		return sandbox_failure(error);

	g_autofree char *text =
		(options->json ? result_to_json : result_to_text)(&result, experiment);

	if (fputs(text, out) < 0 || fflush(out) != 0) {
		cli_say("cannot print the result: %s", g_strerror(errno));
		return EXIT_FAILURE;
	}
	if (result.figures[FIGURE_X_BYTES] == 0)
		cli_say("the command made no X connection to its $DISPLAY");
	else if (experiment->link.rtt_ns && !result_link_was_on_time(&result, &experiment->link))
		cli_say("the link was slower than asked, because this machine was too busy");
	return result.figures[FIGURE_STATUS];
}

int
main(int argc, char **argv)
{
	g_auto(LabOptions) options;
	g_autoptr(GError) error = NULL;

	/* They are for the recording: sandbox_run() passes them on while there is one. */
	signal(SIGUSR1, SIG_IGN);
	signal(SIGUSR2, SIG_IGN);
	options_parse(&options, argc, argv);
	if (!prepare(&options, &error))
		return cli_failure(error);
	if (options.verb == VERB_ADVISE)
		return advise_run(&(AdvicePlan){ options.plan.experiment, options.output,
		                                 options.plan.jobs, options.own_home,
		                                 options.json });
	return options.verb == VERB_MATRIX ? matrix_run(&options.plan) : run_once(&options);
}
