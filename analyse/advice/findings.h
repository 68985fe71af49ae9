/* The kinds of finding: which delays each is about, what a fix would save, and what to do. */
#pragma once

#include "analyse/base/tally.h"
#include "analyse/graph/graph.h"

typedef struct FindingRule FindingRule;

typedef struct {
	int64_t begin_ns, end_ns;
	uint64_t count;
} DelayRun;

/* The delays that one rule holds, for one request. */
typedef struct {
	const FindingRule *rule;
	const MessageType *type; /* NULL if no request is to blame */
	uint64_t count;          /* of waits, stalls or messages */
	uint64_t needed;         /* how many of those would remain after a fix */
	uint64_t unanswered;
	uint64_t bytes[TRACE_DIRECTIONS];
	double stalled_s; /* what they cost on any link */
	uint32_t window;
	bool in_tunnel;
	Tally labels, subjects, stacks;
	DelayRun run, longest_run;
	uint64_t last_wait;
	double costs_s[]; /* and on each link besides, from the simulator */
} DelayGroup;

/* The link that findings are costed on. */
typedef struct {
	const Report *report;
	size_t index;                        /* into DelayGroup.costs_s */
	double transfer_s[TRACE_DIRECTIONS]; /* the time there that bytes take */
} Costing;

struct FindingRule {
	const char *kind;
	double (*cost_s)(const DelayGroup *group, const Costing *costing); /* 0 for no finding */
	void (*advise)(GString *out, DelayGroup *group);
	/* For a rule about waits. `previous` is the request of the connection's last wait. */
	bool (*holds)(const GraphWait *wait, const MessageType *previous);
	const char *(*label)(const GraphWait *wait); /* NULL for the request's own */
	bool removes;        /* the fix drops the request, and so the server's time too */
	bool batches;        /* the fix leaves one wait for all */
	const char *request; /* to show if no request is to blame */
};

/* The rules that are not about waits come first. */
enum {
	RULE_SLOW_SERVER,
	RULE_TRANSFER,
	RULE_GRAB,
	RULE_WINDOW,
	RULE_NAGLE,
};

extern const FindingRule finding_rules[];
extern const size_t n_finding_rules;

/* The first rule to hold the wait, so that no wait is in two findings; or NULL. */
const FindingRule *finding_rule_for(const GraphWait *wait, const MessageType *previous);

/* `groups` are DelayGroup. */
void findings_report(const GPtrArray *groups, const Costing *costing, Report *report);
