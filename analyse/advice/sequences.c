/* Finds the sequences of round trips that recur. */
#include "analyse/advice/sequences.h"

#include "analyse/thresholds.h"

enum {
	MOST_QUESTIONS = 1 << 10,
};

static unsigned
question_hash(const void *data)
{
	const Question *question = data;

	return (uintptr_t)question->type / 16 * 31 + (uintptr_t)question->label / 16;
}

static gboolean
question_equal(const void *a, const void *b)
{
	const Question *first = a, *second = b;

	return first->type == second->type && first->label == second->label;
}

static void
question_free(void *data)
{
	Question *question = data;

	tally_clear(&question->next);
	tally_clear(&question->events);
	g_free(question);
}

void
questions_clear(Questions *questions)
{
	g_clear_pointer(&questions->table, g_hash_table_unref);
	g_clear_pointer(&questions->all, g_ptr_array_unref);
}

const Question *
questions_add(Questions *questions, QuestionOrder *order, const MessageType *type,
              const char *label)
{
	if (order->last && order->last->type == type && order->last->label == label) {
		order->last->count++;
		return order->last;
	}
	if (!questions->table) {
		questions->table = g_hash_table_new(question_hash, question_equal);
		questions->all = g_ptr_array_new_with_free_func(question_free);
	}

	Question wanted = { type, label, .index = questions->all->len };
	Question *question = g_hash_table_lookup(questions->table, &wanted);

	if (!question && wanted.index < MOST_QUESTIONS) {
		question = g_new(Question, 1);
		*question = wanted;
		g_hash_table_add(questions->table, question);
		g_ptr_array_add(questions->all, question);
	}
	if (question) {
		question->count++;
		question->turns++;
		if (question->events_seen != order->events)
			tally_add(&question->events, (uintptr_t)order->event);
		question->events_seen = order->events;
		if (order->last)
			tally_add(&order->last->next, (uintptr_t)question);
	}
	return order->last = question;
}

static TallyRow
commonest(Tally *tally)
{
	g_autoptr(GArray) rows = tally_rows(tally);

	return rows->len ? g_array_index(rows, TallyRow, 0) : (TallyRow){ 0 };
}

/* Two questions are in a sequence if, more often than not, each comes beside the other. */
static Question *
successor(Question *question, uint64_t *times)
{
	TallyRow row = commonest(&question->next);
	Question *next = (Question *)row.key;

	*times = row.count;
	if (row.count < FEWEST_WAITS || 2 * row.count <= MAX(question->turns, next->turns))
		return NULL;
	return MAX(question->count, next->count) <= MOST_IN_TURN * row.count ? next : NULL;
}

static void
sequence_free(void *sequence)
{
	g_free(((Sequence *)sequence)->requests);
	g_free(sequence);
}

static Sequence *
follow(Question *first, GHashTable *members)
{
	Sequence *sequence = g_new0(Sequence, 1);
	GString *requests = g_string_new(NULL);
	TallyRow event = commonest(&first->events);
	uint64_t times = 0;

	sequence->times = UINT64_MAX;
	sequence->event = 2 * event.count > first->turns ? (const TraceName *)event.key : NULL;
	for (Question *at = first; at && !g_hash_table_contains(members, at);
	     at = successor(at, &times)) {
		if (at != first)
			sequence->times = MIN(sequence->times, times);
		g_hash_table_insert(members, at, sequence);
		g_string_append_printf(requests, "%s%s%s%s", at == first ? "" : ", ",
		                       at->type->name->text, at->label ? " " : "", at->label ?: "");
		if (2 * at->count >= 3 * at->turns)
			g_string_append_printf(requests, " x%.0f", (double)at->count / at->turns);
	}
	sequence->requests = g_string_free(requests, FALSE);
	return sequence;
}

GHashTable *
sequences_find(const Questions *questions, GPtrArray **sequences)
{
	GHashTable *members = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) followers = g_hash_table_new(NULL, NULL);
	unsigned count = questions->all ? questions->all->len : 0;
	uint64_t times;

	*sequences = g_ptr_array_new_with_free_func(sequence_free);
	for (unsigned i = 0; i < count; i++)
		g_hash_table_add(followers, successor(questions->all->pdata[i], &times));
	/* First those with a beginning; a loop begins with the question that was asked first. */
	for (int loops = 0; loops <= 1; loops++) {
		for (unsigned i = 0; i < count; i++) {
			Question *question = questions->all->pdata[i];

			if (g_hash_table_contains(followers, question) == loops &&
			    !g_hash_table_contains(members, question) &&
			    successor(question, &times))
				g_ptr_array_add(*sequences, follow(question, members));
		}
	}
	return members;
}
