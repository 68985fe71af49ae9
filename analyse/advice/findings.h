/* Puts each cost down to the first rule that holds it. rules.c has the rules. */
#pragma once

#include "analyse/advice/costs.h"

/* The costs that one rule holds, for one request or for all together. */
typedef struct {
	const FindingRule *rule;
	GPtrArray *costs;
	uint64_t waits, messages, bytes;
	unsigned earlier_findings; /* that the rules before this one made */
	double saved_s, link_s; /* what the fix saves, and the part of that which the link adds */
} CostGroup;

typedef enum {
	FIX_SAVES_WAITS,
	FIX_REMOVES, /* the requests go, and so their replies and the server's time too */
	FIX_BATCHES, /* one wait is left on each connection */
} FixEffect;

struct FindingRule {
	const char *kind;

	/* It holds a cost that meets all of these that are set. */
	uint32_t any, all, none; /* DelayTraits */
	const char *requests;    /* patterns, as for name_matches() */
	const char *entries;     /* the same, for the function of Xlib's that the caller called */
	bool (*holds)(const Cost *cost);

	bool together;                          /* one finding for all requests */
	bool (*enough)(const CostGroup *group); /* NULL for FEWEST_WAITS, or a large transfer */
	FixEffect effect;
	bool whole_cause;    /* it names the cause better than a function would */
	const char *request; /* to show if no request is to blame */

	/* Sentences, in which {NAME} stands for one of the phrases in phrases.c. */
	const char *what, *fix;
};

extern const FindingRule finding_rules[];
extern const size_t n_finding_rules;

CostGroup *cost_group_new(const FindingRule *rule);
void cost_group_free(CostGroup *group);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CostGroup, cost_group_free)
void cost_group_add(CostGroup *group, Cost *cost);

/* Where in the trace most of it lies. */
DelayRun cost_group_run(const CostGroup *group, const Report *report);

/* Sets the findings and `unexplained_s`, and each cost's rule. */
void findings_report(GPtrArray *costs, Report *report);
