/* Cuts the two byte streams of an X connection into messages. Each stream goes its own way:
 *
 *                            JOINING
 *                              v
 *     SETUP --> SETUP_BODY --> HEAD <--> BODY
 *       |           |          |  ^
 *       |           v          v  |
 *       |        STOPPED       LOST
 *       +-----------------------^
 */
#include "protocol/x11/wire/framer.h"

#include "protocol/x11/wire/search.h"
#include "protocol/x11/wire/setup.h"

enum {
	/* Enough of a response to tell its length, its name and its request. */
	LEAST_RESPONSE_HEAD = 12,
	/* A search that goes on is reported as it goes, so that a trace cut short still says so. */
	UNDECODED_STRETCH = 64 << 10,
};

/* All connections together keep as many bytes as this many of the longest messages. */
enum {
	KEPT_MESSAGES = 4
};

typedef enum {
	STREAM_SETUP,
	STREAM_SETUP_BODY,
	STREAM_JOINING,
	STREAM_HEAD,
	STREAM_BODY,
	STREAM_LOST,
	STREAM_STOPPED, /* nothing that follows is X */
} FramerState;

typedef struct {
	X11Direction direction;
	FramerState state;
	uint64_t offset;    /* of the next chunk */
	uint64_t start;     /* of the present message; while lost, of the last one */
	uint64_t end;       /* of the present message, in a body */
	uint64_t body;      /* where the part of that body not yet passed begins */
	uint64_t accounted; /* the bytes before this have been reported */
	bool aligned;       /* `start` is or was a true boundary */
	unsigned flags;     /* X11_MESSAGE_INFERRED, once it has been lost */
	X11Search *search;
	uint32_t have;
	uint8_t head[X11_HEAD_SIZE];
	X11Message message;
	GByteArray *kept; /* its bytes, if the sink wants more than the head; or NULL */
} FramerStream;

struct X11Framer {
	const X11Sink *sink;
	void *data;
	int64_t time_ns;
	bool order_known, little_endian, joined;
	FramerStream streams[X11_DIRECTIONS];
	X11Decoder decoder;
	X11SetupReader *setup; /* while the server's is being read */
};

X11Framer *
x11_framer_new(X11Context *context, X11Codes *shared, const X11Sink *sink, void *data)
{
	X11Framer *framer = g_new0(X11Framer, 1);

	framer->sink = sink;
	framer->data = data;
	framer->streams[X11_TO_CLIENT].direction = X11_TO_CLIENT;
	x11_decoder_init(&framer->decoder, context, shared);
	return framer;
}

void
x11_framer_join(X11Framer *framer)
{
	X11Decoder *decoder = &framer->decoder;

	framer->joined = framer->order_known = framer->little_endian = true;
	for (int i = 0; i < X11_DIRECTIONS; i++)
		framer->streams[i].state = STREAM_JOINING;
	decoder->codes.own = *decoder->codes.shared;
	decoder->big_requests = X11_BIG_REQUESTS_UNKNOWN;
	decoder->numbering.aligning = true;
}

X11Numbering *
x11_framer_numbering(X11Framer *framer)
{
	return &framer->decoder.numbering;
}

static void
release_kept(X11Framer *framer, FramerStream *stream)
{
	if (G_LIKELY(!stream->kept))
		return;
	framer->decoder.context->kept_bytes -= stream->kept->len;
	g_clear_pointer(&stream->kept, g_byte_array_unref);
}

void
x11_framer_free(X11Framer *framer)
{
	if (!framer)
		return;
	for (int i = 0; i < X11_DIRECTIONS; i++) {
		g_free(framer->streams[i].search);
		release_kept(framer, &framer->streams[i]);
	}
	g_free(framer->setup);
	x11_decoder_clear(&framer->decoder);
	g_free(framer);
}

static void
report_undecoded(X11Framer *framer, FramerStream *stream, uint64_t end)
{
	uint64_t start = stream->accounted;

	stream->accounted = MAX(start, end);
	if (end > start && framer->sink->undecoded)
		framer->sink->undecoded(framer->data, stream->direction, framer->time_ns, start,
		                        end - start);
}

static void
lose(X11Framer *framer, FramerStream *stream)
{
	stream->state = STREAM_LOST;
	stream->flags = X11_MESSAGE_INFERRED;
	stream->have = 0;
	stream->search = x11_search_new(&framer->decoder, stream->direction);
	x11_decoder_lose(&framer->decoder, stream->direction);
}

/* The first `want` bytes of the present message, in place unless they straddle chunks. A chunk
 * without bytes is a hole, before which any `least` of them will do. */
static inline bool
view_head(const X11Framer *framer, FramerStream *stream, X11Chunk chunk, uint32_t want,
          uint32_t least, Slice *head)
{
	*head = (Slice){ stream->head, want, framer->little_endian };
	if (G_UNLIKELY(!chunk.bytes)) {
		head->length = MIN(want, stream->have);
		return head->length >= least;
	}
	if (stream->have == 0 && stream->start + want <= chunk.offset + chunk.length) {
		head->bytes = chunk.bytes + (stream->start - chunk.offset);
		return true;
	}
	return x11_gather(chunk, stream->start, stream->head, &stream->have, want);
}

static bool
begin_setup(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	bool is_client = stream->direction == X11_TO_SERVER;
	uint32_t size = is_client ? X11_CLIENT_SETUP_HEADER : X11_SERVER_SETUP_HEADER;
	Slice header;

	if (!view_head(framer, stream, chunk, size, size, &header))
		return false;
	stream->end = is_client ? x11_client_setup_length(&header)
	                        : x11_server_setup_length(&header, framer->order_known);
	if (stream->end == 0) {
		lose(framer, stream);
		return true;
	}
	framer->order_known = stream->aligned = true;
	framer->little_endian = header.little_endian;
	if (!is_client) {
		framer->setup = g_new0(X11SetupReader, 1);
		framer->setup->server.status = slice_u8(header, 0);
		x11_setup_read(framer->setup, (X11Chunk){ header.bytes, size, 0 },
		               header.little_endian);
	}
	stream->message.bytes = header;
	stream->body = size;
	stream->state = STREAM_SETUP_BODY;
	return true;
}

static inline void
next_message(X11Framer *framer, FramerStream *stream)
{
	stream->start = stream->accounted = stream->end;
	stream->have = 0;
	stream->state = STREAM_HEAD;
	release_kept(framer, stream);
}

/* Takes the chunk's part of the body. Returns true if that ends the message. */
static bool
take_body(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	uint64_t reach = MIN(stream->end, chunk.offset + chunk.length),
		 count = reach - stream->body;
	const uint8_t *bytes = chunk.bytes ? chunk.bytes + (stream->body - chunk.offset) : NULL;
	X11Context *context = framer->decoder.context;
	size_t max_bytes = context->max_bytes;
	Slice *so_far = &stream->message.bytes;

	if (stream->direction == X11_TO_CLIENT && stream->state == STREAM_BODY)
		x11_decoder_response_body(&framer->decoder, bytes, count);
	if (bytes && so_far->length < max_bytes &&
	    context->kept_bytes < KEPT_MESSAGES * max_bytes &&
	    so_far->length + (stream->end - stream->body) == stream->message.size) {
		context->kept_bytes -= stream->kept ? stream->kept->len : 0;
		if (!stream->kept)
			stream->kept = g_byte_array_append(g_byte_array_new(), so_far->bytes,
			                                   so_far->length);
		g_byte_array_append(stream->kept, bytes, MIN(count, max_bytes - so_far->length));
		context->kept_bytes += stream->kept->len;
		*so_far = (Slice){ stream->kept->data, stream->kept->len, so_far->little_endian };
	} else if (reach < stream->end && !stream->kept && so_far->bytes != stream->head) {
		/* The head lies in a chunk that the message outlasts. */
		so_far->bytes = memcpy(stream->head, so_far->bytes, so_far->length);
	}
	stream->body = reach;
	return reach == stream->end;
}

static bool
pass_setup(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	X11SetupReader *reader = stream->direction == X11_TO_CLIENT ? framer->setup : NULL;

	chunk.length = MIN(chunk.length, stream->end - chunk.offset);
	if (reader && chunk.bytes)
		x11_setup_read(reader, chunk, framer->little_endian);
	stream->message.size = stream->end;
	if (!take_body(framer, stream, chunk))
		return false;
	if (framer->sink->setup)
		framer->sink->setup(framer->data, &(X11Setup){ framer->time_ns, stream->end,
		                                               stream->message.bytes,
		                                               reader ? &reader->server : NULL });
	next_message(framer, stream);
	/* A refusal is the end, and what follows Authenticate is not specified. */
	if (reader && reader->server.status != X11_SETUP_ACCEPTED)
		for (int i = 0; i < X11_DIRECTIONS; i++)
			framer->streams[i].state = STREAM_STOPPED;
	if (reader)
		g_clear_pointer(&framer->setup, g_free);
	return true;
}

static inline void
begin_body(X11Framer *framer, FramerStream *stream, Slice head, uint64_t length, bool is_big)
{
	X11Message *message = &stream->message;

	stream->end = stream->start + length;
	stream->body = stream->start + head.length;
	stream->state = STREAM_BODY;
	message->length = length;
	message->end_offset = stream->end;
	message->bytes = is_big ? x11_narrow_request(head, stream->head) : head;
	message->size = length - (is_big ? X11_BIG_REQUEST_HEADER - X11_REQUEST_HEADER : 0);
	if (stream->direction == X11_TO_SERVER)
		x11_decoder_request(&framer->decoder, message);
	else
		x11_decoder_response(&framer->decoder, message);
	message->flags |= stream->flags;
	if (framer->sink->head)
		framer->sink->head(framer->data, message);
}

/* Once framing has been inferred, every header is checked. */
static inline bool
is_credible(const X11Framer *framer, const FramerStream *stream, Slice header)
{
	return !(stream->flags || framer->joined) ||
	       x11_strict_length(&framer->decoder, stream->direction, header);
}

static inline bool
begin_request(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	uint32_t header_size = X11_REQUEST_HEADER;
	uint64_t length;
	Slice head;

	if (!view_head(framer, stream, chunk, header_size, header_size, &head))
		return false;
	length = 4 * (uint64_t)slice_u16(head, 2);
	if (G_UNLIKELY(length == 0) && framer->decoder.big_requests == X11_BIG_REQUESTS_OFF) {
		length = header_size; /* the server sends a Length error, and carries on */
	} else if (G_UNLIKELY(length == 0)) {
		header_size = X11_BIG_REQUEST_HEADER;
		if (!view_head(framer, stream, chunk, header_size, header_size, &head))
			return false;
		length = 4 * (uint64_t)slice_u32(head, 4);
	}
	if (length < header_size || !is_credible(framer, stream, head)) {
		lose(framer, stream);
		return true;
	}
	if (!view_head(framer, stream, chunk, MIN(length, X11_HEAD_SIZE), header_size, &head))
		return false;
	begin_body(framer, stream, head, length, header_size == X11_BIG_REQUEST_HEADER);
	return true;
}

static inline bool
begin_response(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	uint64_t length;
	Slice head;

	if (!view_head(framer, stream, chunk, X11_RESPONSE_SIZE, LEAST_RESPONSE_HEAD, &head))
		return false;
	if (!is_credible(framer, stream, head)) {
		lose(framer, stream);
		return true;
	}
	length = x11_decoder_response_length(&framer->decoder, head);
	if (!view_head(framer, stream, chunk, MIN(length, X11_HEAD_SIZE), LEAST_RESPONSE_HEAD,
	               &head))
		return false;
	begin_body(framer, stream, head, length, false);
	return true;
}

static inline bool
pass_body(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	X11Message *message = &stream->message;

	if (stream->body < stream->end && !take_body(framer, stream, chunk))
		return false;
	if (stream->direction == X11_TO_CLIENT)
		x11_decoder_response_end(&framer->decoder, message);
	message->time_ns = framer->time_ns;
	if (framer->sink->message)
		framer->sink->message(framer->data, message);
	next_message(framer, stream);
	return true;
}

static bool
search_chunk(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	X11Boundary boundary = { framer->order_known, framer->little_endian, stream->aligned,
		                 stream->start };
	uint64_t passed = MIN(MAX(stream->start, chunk.offset) - chunk.offset, chunk.length);

	if (!chunk.bytes)
		return false;
	chunk = (X11Chunk){ chunk.bytes + passed, chunk.length - passed, chunk.offset + passed };
	if (!x11_search_feed(stream->search, chunk, &boundary))
		return false;

	g_clear_pointer(&stream->search, g_free);
	framer->order_known = stream->aligned = true;
	framer->little_endian = boundary.little_endian;
	stream->start = boundary.offset;
	stream->state = STREAM_HEAD;
	if (stream->direction == X11_TO_CLIENT)
		x11_numbering_skip_responses(&framer->decoder.numbering);
	return true;
}

static bool
join_at_chunk(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	Slice bytes = { chunk.bytes, chunk.length, framer->little_endian };

	if (chunk.bytes && x11_strict_is_start(&framer->decoder, stream->direction, bytes)) {
		stream->start = chunk.offset;
		stream->aligned = true;
		stream->state = STREAM_HEAD;
		return true;
	}
	/* Their replies may be among the bytes passed over. */
	if (stream->direction == X11_TO_CLIENT)
		framer->decoder.numbering.queries.count = 0;
	return false;
}

/* A search may end beyond its chunk, so the bytes up to its boundary are reported as they come. */
static inline bool
reach_head(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	if (stream->start >= chunk.offset + chunk.length)
		return false;
	if (G_UNLIKELY(stream->accounted < stream->start))
		report_undecoded(framer, stream, stream->start);
	return true;
}

/* Most chunks of requests hold only whole ones that are short. This takes those directly, which
 * saves a fifth of the time to convert a flood of them. */
G_GNUC_NO_INLINE static void
pass_short_requests(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	X11Message *message = &stream->message;
	Slice rest = { chunk.bytes, chunk.length, framer->little_endian };

	if (stream->state != STREAM_HEAD || stream->flags || framer->joined ||
	    stream->start < chunk.offset)
		return;
	rest = slice_part(rest, stream->start - chunk.offset, SIZE_MAX);
	message->time_ns = framer->time_ns;
	for (uint32_t length;
	     (length = 4 * slice_u16(rest, 2)) && length <= MIN(rest.length, X11_HEAD_SIZE);) {
		message->bytes = (Slice){ rest.bytes, length, rest.little_endian };
		message->length = message->size = length;
		message->end_offset = stream->start = stream->accounted = stream->start + length;
		x11_decoder_request(&framer->decoder, message);
		if (framer->sink->head)
			framer->sink->head(framer->data, message);
		if (framer->sink->message)
			framer->sink->message(framer->data, message);
		rest.bytes += length;
		rest.length -= length;
	}
}

/* Returns false when the chunk is used up. */
static inline bool
step(X11Framer *framer, FramerStream *stream, X11Chunk chunk)
{
	bool begun = false;

	switch (stream->state) {
	case STREAM_SETUP:
		begun = begin_setup(framer, stream, chunk);
		break;
	case STREAM_SETUP_BODY:
		return pass_setup(framer, stream, chunk);
	case STREAM_JOINING:
		return join_at_chunk(framer, stream, chunk);
	case STREAM_HEAD:
		if (!reach_head(framer, stream, chunk))
			return false;
		begun = stream->direction == X11_TO_SERVER ? begin_request(framer, stream, chunk)
		                                           : begin_response(framer, stream, chunk);
		if (G_UNLIKELY(stream->state != STREAM_BODY))
			break;
		G_GNUC_FALLTHROUGH;
	case STREAM_BODY:
		return pass_body(framer, stream, chunk);
	case STREAM_LOST:
		return search_chunk(framer, stream, chunk);
	case STREAM_STOPPED:
		return false;
	}
	if (!begun && !chunk.bytes)
		lose(framer, stream);
	return begun;
}

static bool
is_decoding(const FramerStream *stream)
{
	return stream->state != STREAM_JOINING && stream->state != STREAM_LOST &&
	       stream->state != STREAM_STOPPED;
}

void
x11_framer_feed(X11Framer *framer, X11Direction direction, int64_t time_ns, const uint8_t *bytes,
                uint64_t length)
{
	FramerStream *stream = &framer->streams[direction];
	X11Chunk chunk = { bytes, length, stream->offset };

	if (length == 0)
		return;
	framer->time_ns = time_ns;
	stream->offset += length;
	do {
		if (direction == X11_TO_SERVER && bytes)
			pass_short_requests(framer, stream, chunk);
	} while (step(framer, stream, chunk));
	if (!is_decoding(stream) && stream->offset - stream->accounted >= UNDECODED_STRETCH)
		report_undecoded(framer, stream, stream->offset);
}

size_t
x11_framer_partial_head(const X11Framer *framer, X11Direction direction)
{
	const FramerStream *stream = &framer->streams[direction];

	return stream->state == STREAM_HEAD ? stream->have : 0;
}

size_t
x11_framer_leading_replies(const X11Framer *framer, const uint8_t *bytes, size_t length)
{
	const FramerStream *stream = &framer->streams[X11_TO_CLIENT];
	const Slice next = { bytes, length, framer->little_endian };
	bool in_reply = stream->state == STREAM_BODY && stream->message.kind == X11_MESSAGE_REPLY;
	uint64_t at = 0;

	if (stream->state == STREAM_SETUP)
		return framer->order_known ? MIN(length, 8 + 4U * slice_u16(next, 6)) : 0;
	if (in_reply || stream->state == STREAM_SETUP_BODY)
		at = stream->end - stream->offset;
	else if (stream->state != STREAM_HEAD || stream->have)
		return 0;
	while (slice_has(next, at, 8) && bytes[at] == X11_REPLY)
		at += X11_RESPONSE_SIZE + 4 * (uint64_t)slice_u32(next, at + 4);
	return MIN(at, length);
}

unsigned
x11_framer_finish(X11Framer *framer, int64_t time_ns)
{
	unsigned n_cut = 0;

	framer->time_ns = time_ns;
	for (int i = 0; i < X11_DIRECTIONS; i++) {
		FramerStream *stream = &framer->streams[i];

		n_cut += is_decoding(stream) && stream->offset > stream->start;
		report_undecoded(framer, stream, stream->offset);
	}
	return n_cut;
}

bool
x11_framer_has_hint(const X11Framer *framer)
{
	for (int i = 0; i < X11_DIRECTIONS; i++) {
		const FramerStream *stream = &framer->streams[i];

		if (stream->search ? x11_search_has_hint(stream->search) : stream->aligned)
			return true;
	}
	return false;
}
