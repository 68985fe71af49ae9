/* What someone who cannot change the program can do: switches, and other transports. */
#pragma once

#include "analyse/report.h"

/* What the clients have shown of their toolkits. All zero is nothing. */
typedef struct {
	unsigned atoms; /* a bit for each of the telling ones */
} ToolkitEvidence;

/* Takes the name in a request, such as InternAtom's. */
void toolkit_evidence_name(ToolkitEvidence *evidence, const char *name);

/* The rest of the report must be complete. */
void remedies_report(const ToolkitEvidence *evidence, Report *report);
