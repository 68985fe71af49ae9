/* Damages real sessions at random. Every message reported must be one that the whole capture has.
 *
 * XCAP_TRIALS sets the number of trials of each kind, XCAP_SESSIONS a colon-separated list of other
 * captures to use, and --verbose prints the shares recovered. */
#include <inttypes.h>
#include <stdlib.h>

#include "capture/file/savefile.h"
#include "capture/net/sniffer.h"
#include "tests/x11/rig.h"

enum {
	DEFAULT_TRIALS = 30,
};

typedef struct {
	const char *name;
	double loss;
	bool starts_late, snaps;
	double least_share; /* of the messages, over all trials */
} Damage;

static const Damage damages[] = {
	{ "/recovery/from-slight-loss", .loss = 0.001, .least_share = 0.95 },
	{ "/recovery/from-heavy-loss", .loss = 0.03, .least_share = 0.3 },
	{ "/recovery/from-a-late-start", .starts_late = true, .least_share = 0.3 },
	{ "/recovery/from-a-short-snap-length", .snaps = true, .least_share = 0.05 },
};

typedef struct {
	char *path;
	GArray *frames;
	Outcome *whole;
} Session;

typedef struct {
	uint64_t whole, recovered, named, numbered;
	double sum_of_shares;
} Tally;

static Outcome *
record(const GArray *frames, const Damage *damage, GRand *rand)
{
	Rig rig = rig_new();
	Sniffer *sniffer = sniffer_new(rig.recorder);
	unsigned first = damage->starts_late ? g_rand_int_range(rand, 1, frames->len) : 0;
	uint32_t snap = damage->snaps ? g_rand_int_range(rand, 68, 1500) : INT32_MAX;

	for (unsigned i = first; i < frames->len; i++) {
		Frame frame = g_array_index(frames, Frame, i);

		frame.captured = MIN(frame.captured, snap);
		if (damage->loss == 0 || g_rand_double(rand) >= damage->loss)
			sniffer_add(sniffer, &frame);
	}
	sniffer_free(sniffer);
	return rig_finish(&rig, false);
}

/* By stream, then by offset. */
static int
compare_places(const void *first, const void *second)
{
	const Seen *a = first, *b = second;
	int64_t order = a->client_port - b->client_port;

	order = order
	                ?: (int)trace_message_direction(&a->message) -
	                           (int)trace_message_direction(&b->message);
	order = order ?: (int64_t)(a->message.end_offset - b->message.end_offset);
	return (order > 0) - (order < 0);
}

static Session
session_load(const char *path)
{
	g_autoptr(Savefile) file = savefile_new(feed_open(path, (FeedWatcher){ 0 }, NULL), NULL);
	Session session = { g_strdup(path), g_array_new(false, false, sizeof(Frame)), NULL };
	Frame frame;

	while (savefile_next(file, &frame)) {
		frame.bytes = g_memdup(frame.bytes, frame.captured);
		g_array_append_val(session.frames, frame);
	}
	session.whole = record(session.frames, &(Damage){ 0 }, NULL);
	g_assert_cmpuint(session.whole->undecoded_bytes, ==, 0);
	g_array_sort(session.whole->messages, compare_places);
	return session;
}

static void
session_clear(void *data)
{
	Session *session = data;

	for (unsigned i = 0; i < session->frames->len; i++)
		g_free((void *)g_array_index(session->frames, Frame, i).bytes);
	g_array_unref(session->frames);
	outcome_free(session->whole);
	g_free(session->path);
}

static GArray *
load_sessions(void)
{
	static const char usual[] =
		DATA "/apps/mousepad-rtt20.pcap.gz:" DATA "/apps/emacs-rtt20.pcap.gz:" DATA
		     "/apps/xterm-rtt100.pcap.gz:" DATA "/apps/ds9-rtt0.pcap.gz:" DATA
		     "/predict/gtk.pcap.gz:" DATA "/predict/wish.pcap.gz";
	g_auto(GStrv) paths = g_strsplit(g_getenv("XCAP_SESSIONS") ?: usual, ":", -1);
	GArray *sessions = g_array_new(false, false, sizeof(Session));

	g_array_set_clear_func(sessions, session_clear);
	for (char **path = paths; *path; path++) {
		Session session = session_load(*path);

		g_array_append_val(sessions, session);
	}
	return sessions;
}

static bool
is_named(const TraceName *name)
{
	return name->kind != TRACE_NAME_OPAQUE &&
	       !g_ascii_isdigit(name->text[strlen(name->text) - 1]);
}

/* What a damaged capture does not know it may leave unsaid, but it may say nothing false. */
static bool
agrees(const TraceMessage *found, const TraceMessage *real, bool knows_period)
{
	uint64_t mask = knows_period ? UINT64_MAX : UINT16_MAX;

	if (found->kind != real->kind || found->length != real->length)
		return false;
	if (!(found->flags & TRACE_MESSAGE_UNNUMBERED) && (found->x_seq ^ real->x_seq) & mask)
		return false;
	return !is_named(found->name) ||
	       (g_str_equal(found->name->text, real->name->text) && found->n_args <= real->n_args &&
	        memcmp(found->args, real->args, found->n_args * sizeof(*found->args)) == 0);
}

/* Whether the messages of one stream are all real, if its offsets are `shift` short. It begins at
 * `*culprit`, and leaves there the first that is not. */
static bool
stream_agrees(const Outcome *whole, const Seen *found, unsigned count, uint64_t shift, bool late,
              unsigned *culprit)
{
	for (unsigned i = 0; i < count; i++, *culprit = (*culprit + 1) % count) {
		Seen key = found[*culprit];
		const Seen *real;

		key.message.end_offset += shift;
		real = bsearch(&key, whole->messages->data, whole->messages->len, sizeof(Seen),
		               compare_places);
		if (!real || !agrees(&key.message, &real->message, !late))
			return false;
	}
	return true;
}

static bool
in_one_stream(const Seen *a, const Seen *b)
{
	return a->client_port == b->client_port &&
	       trace_message_direction(&a->message) == trace_message_direction(&b->message);
}

/* A stream whose start was missed counts its offsets from some later byte. */
static bool
stream_is_real(const Outcome *whole, const Seen *found, unsigned count, bool late)
{
	unsigned culprit = 0;

	for (unsigned i = 0; i < whole->messages->len; i++) {
		const Seen *real = outcome_message(whole, i);

		if (in_one_stream(real, found) &&
		    real->message.end_offset >= found->message.end_offset &&
		    stream_agrees(whole, found, count,
		                  real->message.end_offset - found->message.end_offset, late,
		                  &culprit))
			return true;
	}
	culprit = 0;
	stream_agrees(whole, found, count, 0, late, &culprit);
	g_test_message("unless shifted, the first at fault is %s, number %" PRIu64
	               ", ending at %" PRIu64,
	               found[culprit].message.name->text, found[culprit].message.x_seq,
	               found[culprit].message.end_offset);
	return false;
}

static void
run_trial(const Session *session, const Damage *damage, unsigned seed, Tally *tally)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	g_autoptr(Outcome) outcome = record(session->frames, damage, rand);
	unsigned count = outcome->messages->len, start = 0;

	g_array_sort(outcome->messages, compare_places);
	for (unsigned i = 0; i < count; i++) {
		const Seen *seen = outcome_message(outcome, i);

		tally->named += is_named(seen->message.name);
		tally->numbered += !(seen->message.flags & TRACE_MESSAGE_UNNUMBERED);
		if (i + 1 < count && in_one_stream(seen, seen + 1))
			continue;
		if (!stream_is_real(session->whole, outcome_message(outcome, start), i + 1 - start,
		                    damage->starts_late))
			g_error("%s, seed %u: port %u, direction %d has a false message",
			        session->path, seed, seen->client_port,
			        trace_message_direction(&seen->message));
		start = i + 1;
	}
	tally->whole += session->whole->messages->len;
	tally->recovered += count;
	tally->sum_of_shares += (double)count / session->whole->messages->len;
}

static void
test_damage(const void *data)
{
	const Damage *damage = data;
	g_autoptr(GArray) sessions = load_sessions();
	const char *asked = g_getenv("XCAP_TRIALS");
	unsigned n_trials = asked ? strtoul(asked, NULL, 10) : DEFAULT_TRIALS;
	Tally tally = { 0 };

	for (unsigned seed = 0; seed < n_trials; seed++)
		run_trial(&g_array_index(sessions, Session, seed % sessions->len), damage, seed,
		          &tally);
	g_test_message("recovered %.2f%% of all, %.2f%% per trial; of those %.1f%% named, %.1f%% "
	               "numbered",
	               100.0 * tally.recovered / tally.whole, 100 * tally.sum_of_shares / n_trials,
	               100.0 * tally.named / tally.recovered,
	               100.0 * tally.numbered / tally.recovered);
	g_assert_cmpfloat(tally.sum_of_shares / n_trials, >=, damage->least_share);
	g_assert_cmpfloat((double)tally.recovered / tally.whole, >=, damage->least_share);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(damages); i++)
		g_test_add_data_func(damages[i].name, &damages[i], test_damage);
	return g_test_run();
}
