/* Judges whether bytes that may lie anywhere in a stream are the start of a message.
 *
 * What most often passes for messages is pixels, which come in long runs of like words, and tables
 * of small numbers. A header therefore scores only for something that such data seldom has: a
 * length that its fields account for, or an id that was named before. */
#include "protocol/x11/wire/strict.h"

enum {
	MAX_HEADERS = 256, /* a chain this long without proof is given up */

	/* What real servers stay within. */
	MAX_MAJOR = X11_FIRST_MAJOR + 64,
	MAX_MINOR = 64,
	MAX_REPLY = 1 << 30,
	MAX_GENERIC_EVENT = 1 << 16,
	MAX_SEQ_STEP = 1 << 13,
	LEAST_CLIENT_ID = 1 << 18,
	ID_LIMIT = 1 << 29, /* the protocol keeps the top three bits of ids and atoms clear */

	PIXEL_TOLERANCE = 16, /* how far a channel varies between like pixels */
	FEW_REQUESTS = 256,   /* a sequence number is unlikely to fall among so few by chance */
	RECENT_QUERIES = 32,
};

static uint64_t
request_length(const X11Decoder *decoder, Slice head)
{
	X11Opcode opcode = x11_request_opcode(head);
	const X11Type *type = x11_request_type(&decoder->codes, opcode);
	uint64_t length = 4 * (uint64_t)slice_u16(head, 2);

	if (length == 0) {
		/* Clients use the long form only where the short one will not do. */
		length = 4 * (uint64_t)slice_u32(head, 4);
		if (length <= 4 * UINT16_MAX || length > X11_MAX_REQUEST)
			return 0;
	}
	if (!type)
		return opcode >> 8 >= X11_FIRST_MAJOR ? length : 0;
	if (type->layout.stride ? length < type->layout.size : length != x11_pad(type->layout.size))
		return 0;
	return length;
}

static uint64_t
response_length(const X11Decoder *decoder, Slice head)
{
	uint64_t length = x11_decoder_response_length(decoder, head);
	uint8_t code = x11_event_code(head), detail = slice_u8(head, 1);
	bool valid;

	if (slice_u8(head, 0) == X11_ERROR)
		valid = slice_u8(head, 10) != 0 &&
		        (detail >= X11_FIRST_ERROR || x11_table_get(&x11_core.errors, detail));
	else if (slice_u8(head, 0) == X11_REPLY)
		valid = length <= MAX_REPLY;
	else if (code == X11_GENERIC_EVENT)
		valid = detail >= X11_FIRST_MAJOR && length <= MAX_GENERIC_EVENT;
	else
		valid = code >= X11_FIRST_EVENT || x11_table_get(&x11_core.events, code);
	return valid ? length : 0;
}

uint64_t
x11_strict_length(const X11Decoder *decoder, X11Direction direction, Slice head)
{
	return direction == X11_TO_SERVER ? request_length(decoder, head)
	                                  : response_length(decoder, head);
}

static bool
looks_like_pixels(Slice head)
{
	if (head.length < 12)
		return head.length == 8 && slice_u32(head, 0) == slice_u32(head, 4);
	for (size_t i = 4; i < 12; i++)
		if (ABS(head.bytes[i] - head.bytes[i % 4]) > PIXEL_TOLERANCE)
			return false;
	return true;
}

static bool
was_requested(const X11Decoder *decoder, uint32_t id)
{
	return id >= LEAST_CLIENT_ID && decoder->recent_ids[id % X11_RECENT_IDS] == id;
}

/* Most requests name their resources first. Says whether this one names any seen before. */
static bool
note_ids(const X11Decoder *decoder, Slice head, X11Evidence *evidence)
{
	X11Evidence before = *evidence;
	bool seen = false;

	for (size_t offset = 4; offset <= 12; offset += 4) {
		uint32_t id = slice_u32(head, offset);

		if (id < LEAST_CLIENT_ID || id >= ID_LIMIT)
			continue;
		seen |= before.ids[id % G_N_ELEMENTS(before.ids)] == id ||
		        was_requested(decoder, id);
		evidence->ids[id % G_N_ELEMENTS(evidence->ids)] = id;
	}
	return seen;
}

static bool
fields_fit(const X11Layout *layout, Slice head, uint64_t length)
{
	for (unsigned i = 0; i < layout->n_fields; i++) {
		const X11Field *field = x11_layout_field(layout, i);

		if ((field->type == X11_FIELD_RESOURCE || field->type == X11_FIELD_ATOM) &&
		    !field->is_list && slice_u32(head, field->offset) >= ID_LIMIT)
			return false;
	}
	if (layout->measure && layout->size <= head.length)
		return x11_pad(x11_layout_measure(layout, head)) == length;
	return layout->stride == 0 || (length - layout->size) % layout->stride == 0;
}

static bool
judge_request(const X11Decoder *decoder, Slice head, uint64_t length, bool fills_segment,
              X11Evidence *evidence)
{
	X11Opcode opcode = x11_request_opcode(head);
	const X11Type *type = x11_request_type(&decoder->codes, opcode);
	uint8_t narrowed[X11_STRICT_HEAD];
	bool names_known_id;

	if (looks_like_pixels(head))
		return false;
	if (slice_u16(head, 2) == 0) {
		head = x11_narrow_request(head, narrowed);
		length -= 4;
	}
	if (type ? !fields_fit(&type->layout, head, length)
	         : opcode >> 8 >= MAX_MAJOR || (opcode & 0xff) >= MAX_MINOR ||
	                    x11_major_is_known(&decoder->codes, opcode >> 8))
		return false;

	names_known_id = note_ids(decoder, head, evidence);
	/* A bare header could be a pixel, unless it is all that was sent, or the usual request. */
	if (length == X11_REQUEST_HEADER)
		evidence->score += type && (fills_segment || opcode == decoder->usual_opcode);
	else
		evidence->score +=
			names_known_id || (type && x11_layout_measure(&type->layout, head));
	return true;
}

/* Without numbers, two replies can still be as far apart as two queries that they fit. */
static bool
matches_unnumbered_queries(const X11Numbering *numbering, uint16_t gap, uint64_t length)
{
	for (uint32_t age = 1; age < MIN(numbering->queries.count, RECENT_QUERIES); age++) {
		const X11Query *query =
			x11_numbering_query(numbering, numbering->queries.count - age);
		const X11Query *before =
			x11_numbering_query(numbering, numbering->queries.count - age - 1);

		if (query->x_seq - before->x_seq == gap && x11_query_fits(query, length))
			return true;
	}
	return false;
}

static bool
reply_agrees(const X11Numbering *numbering, uint16_t short_seq, uint64_t length,
             const X11Evidence *evidence)
{
	const X11Query *query = x11_numbering_find_reply(numbering, short_seq);

	if (query)
		return x11_query_fits(query, length);
	return numbering->count_lost && evidence->has_reply &&
	       matches_unnumbered_queries(numbering, short_seq - evidence->reply_seq, length);
}

static bool
event_agrees(const X11Decoder *decoder, Slice head)
{
	const X11Numbering *numbering = &decoder->numbering;

	for (size_t offset = 4; offset < head.length; offset += 4)
		if (was_requested(decoder, slice_u32(head, offset)))
			return true;
	return !numbering->count_lost && x11_short_seq(head) > UINT8_MAX &&
	       (uint16_t)(numbering->begun + numbering->shift - x11_short_seq(head)) < FEW_REQUESTS;
}

static bool
judge_response(const X11Decoder *decoder, Slice head, uint64_t length, X11Evidence *evidence)
{
	const X11Numbering *numbering = &decoder->numbering;
	uint16_t short_seq = x11_short_seq(head) - numbering->shift;

	if (x11_event_code(head) == X11_KEYMAP_NOTIFY)
		return evidence->has_seq;
	if (evidence->has_seq && (uint16_t)(short_seq - evidence->short_seq) > MAX_SEQ_STEP)
		return false;
	if (!numbering->count_lost &&
	    (uint16_t)(short_seq - numbering->answered) > numbering->begun - numbering->answered)
		return false;

	if (slice_u8(head, 0) == X11_REPLY) {
		evidence->cross_checks += reply_agrees(numbering, short_seq, length, evidence);
		evidence->has_reply = true;
		evidence->reply_seq = short_seq;
	} else if (looks_like_pixels(head)) {
		return false;
	} else {
		evidence->cross_checks += event_agrees(decoder, head);
	}
	evidence->has_seq = true;
	evidence->short_seq = short_seq;
	evidence->score++;
	return true;
}

bool
x11_strict_judge(const X11Decoder *decoder, X11Direction direction, Slice head, uint64_t length,
                 bool fills_segment, X11Evidence *evidence)
{
	if (++evidence->n_headers > MAX_HEADERS)
		return false;
	return direction == X11_TO_SERVER
	               ? judge_request(decoder, head, length, fills_segment, evidence)
	               : judge_response(decoder, head, length, evidence);
}

bool
x11_strict_is_proof(X11Direction direction, const X11Evidence *evidence)
{
	return evidence->score >= X11_STRICT_PROOF &&
	       (direction == X11_TO_SERVER || evidence->cross_checks >= X11_STRICT_CROSS_CHECKS);
}

/* Whether the last message of a client's write or read may well go on in the next. */
static bool
may_continue(const X11Decoder *decoder, X11Direction direction, Slice head, uint64_t length)
{
	const X11Numbering *numbering = &decoder->numbering;

	if (direction == X11_TO_SERVER)
		return x11_request_type(&decoder->codes, x11_request_opcode(head)) &&
		       judge_request(decoder, head, length, false, &(X11Evidence){ 0 });
	return slice_u8(head, 0) == X11_REPLY && numbering->queries.count > 0 &&
	       x11_query_fits(x11_numbering_query(numbering, 0), length);
}

bool
x11_strict_is_start(const X11Decoder *decoder, X11Direction direction, Slice bytes)
{
	size_t header = direction == X11_TO_SERVER ? X11_REQUEST_HEADER : X11_RESPONSE_SIZE;
	unsigned n_whole = 0;

	for (; bytes.length >= header && n_whole < X11_STRICT_PROOF; n_whole++) {
		Slice head = slice_part(bytes, 0, X11_STRICT_HEAD);
		uint64_t length = x11_strict_length(decoder, direction, head);

		if (length == 0)
			return false;
		if (length > bytes.length)
			return may_continue(decoder, direction, head, length);
		bytes = slice_part(bytes, length, SIZE_MAX);
	}
	return n_whole > 0;
}
