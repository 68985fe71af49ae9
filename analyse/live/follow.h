/* xcapanalyse --follow: shows a recording as it goes on. */
#pragma once

#include "analyse/analysis.h"

/* Redraws a terminal, or else writes lines or JSON, until the recording ends or the user leaves.
 * Only the options' links are used. */
bool follow_run(const char *const *paths, const AnalysisOptions *options, bool json, GString *out,
                GError **error);
