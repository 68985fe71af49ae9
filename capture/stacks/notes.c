/* The ring of notes, built into both the preload library and xcap. */
#include "capture/stacks/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	RING_SIZE = 2 << 20,
	LOCK_PATIENCE_S = 1,
};

/* A writer publishes by moving `written`, last, so one that is killed leaves nothing half done. */
struct NoteRing {
	pthread_mutex_t writing;
	_Atomic uint64_t written, read;
	atomic_bool dropped;
	bool wants_stacks;
	uint8_t bytes[RING_SIZE];
};

static NoteRing *
map_and_close(int fd)
{
	NoteRing *ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	close(fd);
	return ring == MAP_FAILED ? NULL : ring;
}

NoteRing *
note_ring_create(const char *name, bool wants_stacks)
{
	int fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);

	if (fd < 0)
		return NULL;

	/* The mapping keeps the lock, which shows that the ring is in use. */
	flock(fd, LOCK_EX);

	/* Reserved now: a page that could not be had later would kill the application. */
	int problem = posix_fallocate(fd, 0, sizeof(NoteRing));
	NoteRing *ring = map_and_close(fd);
	pthread_mutexattr_t attributes;

	if (problem || !ring) {
		problem = problem ? problem : errno;
		note_ring_destroy(ring, name);
		errno = problem;
		return NULL;
	}
	ring->wants_stacks = wants_stacks;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&ring->writing, &attributes);
	pthread_mutexattr_destroy(&attributes);
	return ring;
}

NoteRing *
note_ring_open(const char *name)
{
	int fd = shm_open(name, O_RDWR, 0);

	return fd < 0 ? NULL : map_and_close(fd);
}

void
note_ring_destroy(NoteRing *ring, const char *name)
{
	shm_unlink(name);
	if (ring)
		munmap(ring, sizeof(*ring));
}

static size_t
before_wrap(uint64_t position, size_t length)
{
	size_t room = RING_SIZE - position % RING_SIZE;

	return length < room ? length : room;
}

static void
copy_in(NoteRing *ring, uint64_t position, const void *bytes, size_t length)
{
	size_t first = before_wrap(position, length);

	memcpy(ring->bytes + position % RING_SIZE, bytes, first);
	memcpy(ring->bytes, (const uint8_t *)bytes + first, length - first);
}

static void
copy_out(const NoteRing *ring, uint64_t position, void *bytes, size_t length)
{
	size_t first = before_wrap(position, length);

	memcpy(bytes, ring->bytes + position % RING_SIZE, first);
	memcpy((uint8_t *)bytes + first, ring->bytes, length - first);
}

/* The holder may have been stopped by a debugger, or have died. */
static bool
lock(NoteRing *ring)
{
	struct timespec deadline = { .tv_sec = time(NULL) + LOCK_PATIENCE_S + 1 };
	int problem = pthread_mutex_timedlock(&ring->writing, &deadline);

	if (problem == EOWNERDEAD)
		problem = pthread_mutex_consistent(&ring->writing);
	return problem == 0;
}

bool
note_ring_put(NoteRing *ring, const Note *note, const void *body)
{
	bool fits = false;

	if (!ring->dropped && lock(ring)) {
		uint64_t position = ring->written;
		uint64_t end = position + sizeof(*note) + note->length;

		fits = end - ring->read <= RING_SIZE;
		if (fits) {
			copy_in(ring, position, note, sizeof(*note));
			if (body)
				copy_in(ring, position + sizeof(*note), body, note->length);
			ring->written = end;
		}
		pthread_mutex_unlock(&ring->writing);
	}
	if (!fits)
		ring->dropped = true;
	return fits;
}

bool
note_ring_take(NoteRing *ring, Note *note, NoteBody *body)
{
	uint64_t position = ring->read;
	uint64_t waiting = ring->written - position;

	if (waiting == 0)
		return false;

	/* A faulty application can write anywhere in its memory, the ring included. */
	copy_out(ring, position, note, sizeof(*note));
	if (waiting > RING_SIZE || note->length > sizeof(*body) ||
	    sizeof(*note) + note->length > waiting) {
		ring->dropped = true;
		return false;
	}
	copy_out(ring, position + sizeof(*note), body, note->length);
	ring->read = position + sizeof(*note) + note->length;
	return true;
}

bool
note_ring_has_dropped(const NoteRing *ring)
{
	return ring->dropped;
}

bool
note_ring_wants_stacks(const NoteRing *ring)
{
	return ring->wants_stacks;
}

uint64_t
note_hash(uint64_t seed, const void *bytes, size_t length)
{
	uint64_t hash = seed ^ UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash ? hash : 1;
}

uint64_t
note_tcp_connection(const uint8_t client_address[16], uint16_t client_port, uint16_t server_port)
{
	const uint16_t ports[] = { client_port, server_port };

	return note_hash(note_hash(0, client_address, 16), ports, sizeof(ports));
}

uint64_t
note_unix_connection(const struct sockaddr_storage *client_address, socklen_t length)
{
	return length > sizeof(sa_family_t) ? note_hash(0, client_address, length) : 0;
}
