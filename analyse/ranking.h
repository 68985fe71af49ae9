/* Who suffers: ranks a trace's programs, users and displays by Total Network Delay. */
#pragma once

#include "analyse/analysis.h"

typedef struct Ranking Ranking;

/* Reads the input once, or a rotation once in each of several threads.
 * The arguments are as for programs_new(), with the origin known. */
Ranking *ranking_new(Input *input, const TimeRange *read, const AnalysisOptions *options,
                     int64_t origin_ns, GHashTable *chosen, GError **error);
void ranking_free(Ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranking, ranking_free)

/* How many programs had traffic in the range. */
uint64_t ranking_count(const Ranking *ranking);
/* The ids of the worst program's connections, for analysis_select(). The caller frees the table. */
GHashTable *ranking_choose_worst(const Ranking *ranking);

/* Sets the report's groups. */
void ranking_report(const Ranking *ranking, ClientGrouping by, Report *report);
/* A report of nothing but the groups, the time covered and the caveats. Call it once. */
Report *ranking_take_report(Ranking *ranking, ClientGrouping by);
