/* Says whose a connection is, and writes the ranking of users, programs or displays. */
#pragma once

#include "analyse/output/formats.h"
#include "common/emitter.h"

typedef struct {
	char text[64];
} ClientText;

/* Each is "n/a" if unknown. A user has this machine's name for the id, or else the number. */
ClientText client_user(const ReportClient *client);
ClientText client_display(const ReportClient *client);
ClientText client_pid(const ReportClient *client);

/* The keys "program", "pid", "uid" and "display". */
void emit_client(Emitter *json, const ReportClient *client);
/* The keys "programs", "subject" and "groups". */
void emit_groups(Emitter *json, const Report *report);

/* If the trace has several programs, ranks them, and says that the report is on the worst. */
void text_programs(Page *page, const Report *report);
/* The date and time of day of the range. The caller frees it. */
char *report_span(const Report *report);

/* The text for --by. */
Report *format_groups(Input *input, AnalysisOptions options, const Output *output, GError **error);
