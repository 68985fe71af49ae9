/* Finds the sequences of round trips that recur. Without call stacks, each stands for a function.
 */
#pragma once

#include "analyse/base/tally.h"
#include "analyse/graph/graph.h"

/* A request, with what it is about. */
typedef struct {
	const MessageType *type;
	const char *label; /* or NULL */
	unsigned index;    /* in order of appearance */
	uint64_t count;
	uint64_t turns; /* how often it followed another question */
	Tally next;     /* of Question */
	Tally events;   /* of TraceName: the last to come before each turn */
	uint64_t events_seen;
} Question;

/* All zero has none. */
typedef struct {
	GHashTable *table;
	GPtrArray *all;
} Questions;

/* What is kept of one connection. All zero is a new one. */
typedef struct {
	Question *last;
	const TraceName *event;
	uint64_t events;
} QuestionOrder;

static inline void
question_order_event(QuestionOrder *order, const TraceName *event)
{
	order->event = event;
	order->events++;
}

void questions_clear(Questions *questions);
/* NULL when there are too many. `label` is compared by its address. */
const Question *questions_add(Questions *questions, QuestionOrder *order, const MessageType *type,
                              const char *label);

typedef struct {
	char *requests; /* in order, between commas */
	uint64_t times;
	const TraceName *event; /* that comes before it most times; or NULL */
} Sequence;

/* Maps each Question that is part of one to its Sequence, which `sequences` gets to free. */
GHashTable *sequences_find(const Questions *questions, GPtrArray **sequences);
