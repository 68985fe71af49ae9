/* Puts one direction of a TCP connection in order. */
#include "capture/net/stream.h"

enum {
	MAX_HELD = 32 << 20, /* Linux's largest receive buffer, by default */
	MAX_TOTAL_HELD = 64 << 20,
	MAX_PIECES = 24576,
	REORDERING_NS = 3000000,
};

typedef struct {
	GList link;
	StreamPiece piece;
	uint8_t bytes[];
} EarlyPiece;

static const StreamPiece *
piece_of(const GList *link)
{
	return &((const EarlyPiece *)link->data)->piece;
}

/* The last early piece that starts at or before `offset`. */
static GList *
find_before(const TcpStream *stream, int64_t offset)
{
	GList *link = stream->early.tail;

	if (!link || piece_of(stream->early.head)->offset > offset)
		return NULL;
	while (piece_of(link)->offset > offset)
		link = link->prev;
	return link;
}

bool
stream_is_resent(const TcpStream *stream, const StreamPiece *piece)
{
	const GList *before = find_before(stream, piece->offset);
	const GList *after = before ? before->next : stream->early.head;

	return piece->offset < stream->next || (before && piece_of(before)->end > piece->offset) ||
	       (after && piece->time_ns - piece_of(after)->time_ns > REORDERING_NS);
}

static void
skip_to(TcpStream *stream, int64_t offset)
{
	if (offset <= stream->next)
		return;
	recorder_hole(stream->connection, stream->direction, stream->time_ns,
	              offset - stream->next);
	stream->next = offset;
}

static inline void
hand_on(TcpStream *stream, const StreamPiece *piece)
{
	Slice fresh;

	if (piece->end <= stream->next)
		return;
	stream->time_ns = MAX(stream->time_ns, piece->time_ns);
	skip_to(stream, piece->offset);
	fresh = slice_part(piece->captured, stream->next - piece->offset, SIZE_MAX);
	if (fresh.length) {
		recorder_data(stream->connection, stream->direction, stream->time_ns, fresh.bytes,
		              fresh.length);
		stream->next += fresh.length;
	}
	skip_to(stream, piece->end);
}

static void
account(TcpStream *stream, const EarlyPiece *early, int sign)
{
	ptrdiff_t change = sign * (ptrdiff_t)(sizeof(EarlyPiece) + early->piece.captured.length);

	stream->held += change;
	*stream->total_held += change;
}

/* Hands on the early pieces that start at or before `offset`, and those that then follow. */
static void
release(TcpStream *stream, int64_t offset)
{
	while (stream->early.head &&
	       piece_of(stream->early.head)->offset <= MAX(offset, stream->next)) {
		g_autofree EarlyPiece *early = g_queue_pop_head_link(&stream->early)->data;

		account(stream, early, -1);
		hand_on(stream, &early->piece);
	}
}

static void
hold(TcpStream *stream, const StreamPiece *piece)
{
	EarlyPiece *early = g_malloc(sizeof(EarlyPiece) + piece->captured.length);

	early->link = (GList){ .data = early };
	early->piece = *piece;
	early->piece.captured.bytes =
		memcpy(early->bytes, piece->captured.bytes, piece->captured.length);
	g_queue_insert_after_link(&stream->early, find_before(stream, piece->offset), &early->link);
	account(stream, early, 1);
}

bool
stream_may_hold(const TcpStream *stream)
{
	return *stream->total_held <= MAX_TOTAL_HELD;
}

void
stream_add(TcpStream *stream, const StreamPiece *piece)
{
	if (piece->offset <= stream->next) {
		hand_on(stream, piece);
		if (stream->early.head)
			release(stream, 0);
		return;
	}

	hold(stream, piece);
	while (stream->early.head &&
	       (stream->held > MAX_HELD || stream->early.length > MAX_PIECES ||
	        !stream_may_hold(stream)))
		release(stream, piece_of(stream->early.head)->offset);
}

void
stream_give_up(TcpStream *stream, int64_t offset)
{
	release(stream, offset);
	skip_to(stream, offset);
}
