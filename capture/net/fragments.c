/* Joins IP fragments. */
#include "capture/net/fragments.h"

enum {
	MAX_DATAGRAMS = 64,
	MAX_LENGTH = 65536,
	UNIT = 8, /* fragments begin at multiples of this */
};

#define LIFETIME_NS INT64_C(5000000000)

typedef struct {
	bool in_use;
	Endpoints ends;
	uint32_t id;
	int64_t time_ns;
	uint32_t length;   /* 0 until the last fragment has come */
	uint32_t complete; /* every unit before this offset has come */
	uint32_t captured; /* where the first truncated fragment breaks off */
	bool seen[MAX_LENGTH / UNIT];
} Progress;

typedef struct {
	Progress progress;
	uint8_t bytes[MAX_LENGTH];
} Datagram;

struct Fragments {
	Datagram *datagrams[MAX_DATAGRAMS];
	unsigned oldest;
};

Fragments *
fragments_new(void)
{
	return g_new0(Fragments, 1);
}

void
fragments_free(Fragments *fragments)
{
	if (!fragments)
		return;
	for (unsigned i = 0; i < MAX_DATAGRAMS; i++)
		g_free(fragments->datagrams[i]);
	g_free(fragments);
}

static bool
belongs_to(const Fragment *fragment, const Progress *progress)
{
	return progress->in_use && progress->id == fragment->id &&
	       fragment->time_ns - progress->time_ns < LIFETIME_NS &&
	       memcmp(&progress->ends, &fragment->ends, sizeof(Endpoints)) == 0;
}

static Datagram *
find_datagram(Fragments *fragments, const Fragment *fragment)
{
	Datagram **slot = &fragments->datagrams[fragments->oldest];

	for (unsigned i = 0; i < MAX_DATAGRAMS && fragments->datagrams[i]; i++) {
		if (belongs_to(fragment, &fragments->datagrams[i]->progress))
			return fragments->datagrams[i];
	}

	fragments->oldest = (fragments->oldest + 1) % MAX_DATAGRAMS;
	if (!*slot)
		*slot = g_new0(Datagram, 1);
	(*slot)->progress = (Progress){
		.in_use = true,
		.ends = fragment->ends,
		.id = fragment->id,
		.time_ns = fragment->time_ns,
		.captured = MAX_LENGTH,
	};
	return *slot;
}

bool
fragments_add(Fragments *fragments, const Fragment *fragment, Slice *captured, uint32_t *length)
{
	uint32_t end = fragment->offset + fragment->length;
	Datagram *datagram;
	Progress *progress;

	if (fragment->length > MAX_LENGTH - fragment->offset || (!fragment->last && end % UNIT))
		return false;
	datagram = find_datagram(fragments, fragment);
	progress = &datagram->progress;

	memcpy(datagram->bytes + fragment->offset, fragment->captured.bytes,
	       fragment->captured.length);
	if (fragment->captured.length < fragment->length)
		progress->captured =
			MIN(progress->captured, fragment->offset + fragment->captured.length);
	if (fragment->last)
		progress->length = end;
	for (uint32_t at = fragment->offset; at < end; at += UNIT)
		progress->seen[at / UNIT] = true;
	while (progress->complete < MAX_LENGTH && progress->seen[progress->complete / UNIT])
		progress->complete += UNIT;
	if (!progress->length || progress->complete < progress->length)
		return false;

	progress->in_use = false;
	*length = progress->length;
	*captured = (Slice){ datagram->bytes, MIN(progress->length, progress->captured), false };
	return true;
}
