/* The ring between the preload library and xcap. */
#include "capture/stacks/notes.h"

#include <glib.h>
#include <unistd.h>

typedef struct {
	char *name;
	NoteRing *reader, *writer;
} Fixture;

static void
set_up(Fixture *fixture, const void *data)
{
	fixture->name = g_strdup_printf("/xcap-test-%d", getpid());
	fixture->reader = note_ring_create(fixture->name, false);
	fixture->writer = note_ring_open(fixture->name);
	g_assert_nonnull(fixture->writer);
}

static void
tear_down(Fixture *fixture, const void *data)
{
	note_ring_destroy(fixture->reader, fixture->name);
	note_ring_destroy(fixture->writer, fixture->name);
	g_free(fixture->name);
}

static void
test_notes_survive_wrapping(Fixture *fixture, const void *data)
{
	for (unsigned i = 0; i < 5000; i++) {
		Note put = { .id = i, .length = g_test_rand_int_range(0, NOTE_MAX_TEXT + 1) },
		     taken;
		NoteBody body, copy;

		memset(&body, i, sizeof(body));
		g_assert_true(note_ring_put(fixture->writer, &put, &body));
		g_assert_true(note_ring_take(fixture->reader, &taken, &copy));
		g_assert_cmpuint(taken.id, ==, i);
		g_assert_cmpmem(&copy, taken.length, &body, put.length);
		g_assert_false(note_ring_take(fixture->reader, &taken, &copy));
	}
}

static void
test_full_ring_drops_and_says_so(Fixture *fixture, const void *data)
{
	Note note = { 0 };
	NoteBody body;
	uint64_t count = 0;

	g_assert_false(note_ring_has_dropped(fixture->reader));
	while (note_ring_put(fixture->writer, &(Note){ .id = count }, NULL))
		count++;
	g_assert_true(note_ring_has_dropped(fixture->reader));
	for (uint64_t i = 0; i < count; i++) {
		g_assert_true(note_ring_take(fixture->reader, &note, &body));
		g_assert_cmpuint(note.id, ==, i);
	}
	g_assert_false(note_ring_take(fixture->reader, &note, &body));
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add("/notes/survive-wrapping", Fixture, NULL, set_up, test_notes_survive_wrapping,
	           tear_down);
	g_test_add("/notes/full-ring-drops-and-says-so", Fixture, NULL, set_up,
	           test_full_ring_drops_and_says_so, tear_down);
	return g_test_run();
}
