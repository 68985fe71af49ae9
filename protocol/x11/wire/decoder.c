/* Names and numbers each message from its first bytes. */
#include "protocol/x11/wire/decoder.h"

#include <xxhash.h>

enum {
	NUMBERING_BUDGET = 64 << 20,
	USUAL_OPCODE_SAMPLE = 32,
	RECORD_END_OF_DATA = 5,
	GLX_GET_FB_CONFIGS_SGIX = 0x10004,
};

void
x11_context_init(X11Context *context, bool find_repeats)
{
	*context = (X11Context){
		.catalogue = x11_catalogue_new(),
		.repeats = find_repeats ? x11_repeats_new() : NULL,
		.numbering_budget = NUMBERING_BUDGET,
	};
}

void
x11_context_clear(X11Context *context)
{
	x11_catalogue_free(context->catalogue);
	g_free(context->repeats);
}

void
x11_decoder_init(X11Decoder *decoder, X11Context *context, X11Codes *shared)
{
	*decoder = (X11Decoder){
		.context = context,
		.serial = ++context->n_connections,
		.codes = { .catalogue = context->catalogue, .shared = shared },
	};
	x11_numbering_init(&decoder->numbering, &context->numbering_budget);
}

void
x11_decoder_clear(X11Decoder *decoder)
{
	x11_numbering_clear(&decoder->numbering);
	XXH64_freeState(decoder->answer.body);
}

static inline const X11TypeFacts *
describe(X11Decoder *decoder, X11Message *message, X11MessageKind kind, X11Identity identity,
         X11SeqMatch place)
{
	const X11TypeFacts *facts = x11_catalogue_facts(decoder->codes.catalogue, identity.type);

	message->kind = kind;
	message->type = identity.type;
	message->meaning = facts->meaning;
	message->x_seq = place.x_seq;
	message->flags = place.flags | (identity.inferred ? X11_MESSAGE_INFERRED : 0);
	message->request = NULL;
	return facts;
}

G_GNUC_NO_INLINE static void
await_reply(X11Decoder *decoder, const X11Message *request, bool inferred)
{
	const X11Meaning *meaning = request->meaning;
	X11Query *query = x11_numbering_await(&decoder->numbering);
	Slice head = request->bytes, name;
	bool deletes = meaning->role == X11_ROLE_GET_PROPERTY && slice_u8(head, 1);

	*query = (X11Query){
		.x_seq = request->x_seq,
		.type = request->type,
		.framing = meaning->framing,
		.inferred = inferred,
	};
	if (decoder->context->repeats && meaning->comparable && head.length == request->size &&
	    !deletes) {
		query->digest = decoder->serial;
		x11_digest_head(&query->digest, request);
	}
	if (meaning->role == X11_ROLE_QUERY_EXTENSION && (name = x11_message_text(request)).bytes)
		query->extension = x11_catalogue_extension(decoder->codes.catalogue,
		                                           (const char *)name.bytes, name.length);
	if (query->framing == X11_FRAMING_GLX_VENDOR &&
	    slice_u32(head, 4) == GLX_GET_FB_CONFIGS_SGIX)
		query->framing = X11_FRAMING_GLX_CONFIGS;
	if (query->framing == X11_FRAMING_GLX_CONFIGS)
		decoder->asked_glx_configs = true;
	if (query->framing == X11_FRAMING_BIG_REQUESTS && request->size == X11_REQUEST_HEADER)
		decoder->big_requests = X11_BIG_REQUESTS_ON;
}

static void
big_requests_may_be_on(X11Decoder *decoder)
{
	if (decoder->big_requests == X11_BIG_REQUESTS_OFF)
		decoder->big_requests = X11_BIG_REQUESTS_UNKNOWN;
}

void
x11_decoder_request(X11Decoder *decoder, X11Message *message)
{
	X11Opcode opcode = x11_request_opcode(message->bytes);
	X11Identity identity = x11_identify_request(&decoder->codes, opcode);
	X11SeqMatch place = {
		.x_seq = x11_numbering_add(&decoder->numbering, opcode),
		.flags = decoder->numbering.count_lost ? X11_MESSAGE_UNNUMBERED : 0,
	};
	const X11TypeFacts *facts =
		describe(decoder, message, X11_MESSAGE_REQUEST, identity, place);

	message->opcode = opcode;
	if (facts->id_offset) {
		uint32_t id = slice_u32(message->bytes, facts->id_offset);

		decoder->recent_ids[id % X11_RECENT_IDS] = id;
	}
	if (identity.type->has_reply)
		await_reply(decoder, message, identity.inferred);
	/* It looks like Enable, under an opcode that we did not see given out. */
	else if (message->size == X11_REQUEST_HEADER && !x11_type_is_known(identity.type) &&
	         opcode >> 8 >= X11_FIRST_MAJOR && (opcode & 0xff) == 0)
		big_requests_may_be_on(decoder);
}

uint64_t
x11_decoder_response_length(const X11Decoder *decoder, Slice header)
{
	if (G_UNLIKELY(decoder->asked_glx_configs) && slice_u8(header, 0) == X11_REPLY &&
	    header.length >= 16) {
		const X11Query *query = x11_numbering_find_reply(
			&decoder->numbering, x11_short_seq(header) - decoder->numbering.shift);

		/* Old servers got this length wrong, so libxcb works it out, and we follow it. */
		if (query && query->framing == X11_FRAMING_GLX_CONFIGS)
			return X11_RESPONSE_SIZE +
			       4 * (uint64_t)(2 * slice_u32(header, 8) * slice_u32(header, 12));
	}
	return x11_response_length(header);
}

static bool
more_replies_follow(X11Framing framing, Slice reply)
{
	return (framing == X11_FRAMING_FONT_SERIES && slice_u8(reply, 1) != 0) ||
	       (framing == X11_FRAMING_RECORD_SERIES && slice_u8(reply, 1) != RECORD_END_OF_DATA) ||
	       (framing == X11_FRAMING_PRINT_SERIES && slice_u32(reply, 12) == 0);
}

static void
learn_extension(X11Decoder *decoder, X11ExtensionId extension, Slice reply)
{
	X11KnownCodes *codes = &decoder->codes;
	X11ExtensionCodes given = { extension, slice_u8(reply, 10), slice_u8(reply, 11) };

	if (!slice_u8(reply, 8))
		return;
	x11_catalogue_learn(codes->catalogue, &codes->own, slice_u8(reply, 9), given);
	x11_catalogue_learn(codes->catalogue, codes->shared, slice_u8(reply, 9), given);
}

static void
begin_answer(X11Decoder *decoder, const X11Query *query, const X11Message *reply)
{
	if (decoder->answer.x_seq != query->x_seq) {
		decoder->answer.x_seq = query->x_seq;
		decoder->answer.query = query->digest;
		decoder->answer.digest = 0;
	}
	if (decoder->answer.query)
		decoder->answer.bytes_left = x11_digest_head(&decoder->answer.digest, reply);
	if (decoder->answer.bytes_left) {
		decoder->answer.body = decoder->answer.body ?: XXH64_createState();
		XXH64_reset(decoder->answer.body, decoder->answer.digest);
	}
}

/* The request is one that the tables lack, or was not seen. */
static void
decode_unexpected_reply(X11Decoder *decoder, X11SeqMatch place, X11Message *message)
{
	X11Numbering *numbering = &decoder->numbering;
	X11Identity identity = { 0 };
	X11Opcode opcode;

	if (!(place.flags & X11_MESSAGE_UNNUMBERED) &&
	    x11_numbering_opcode(numbering, place.x_seq, &opcode))
		identity = x11_identify_request(&decoder->codes, opcode);
	if (identity.type && x11_type_is_known(identity.type) && !identity.type->has_reply) {
		identity.type = NULL;
		/* That request has no reply, so our numbers are wrong. */
		if (numbering->renumbered)
			x11_numbering_lose_requests(numbering);
	}
	if (!identity.type) {
		identity.type = x11_catalogue_unknown(decoder->codes.catalogue);
		place.flags |= X11_MESSAGE_UNNUMBERED;
	}
	describe(decoder, message, X11_MESSAGE_REPLY, identity, place);
	decoder->answer.query = 0;
}

static inline uint16_t
short_seq_of(X11Decoder *decoder, const X11Message *response)
{
	return x11_numbering_align(&decoder->numbering, x11_short_seq(response->bytes));
}

static void
decode_reply(X11Decoder *decoder, X11Message *message)
{
	X11SeqMatch place = x11_numbering_place_reply(
		&decoder->numbering, short_seq_of(decoder, message), message->size);
	const X11Query *query = place.query;

	if (!query) {
		decode_unexpected_reply(decoder, place, message);
		return;
	}
	describe(decoder, message, X11_MESSAGE_REPLY, (X11Identity){ query->type, query->inferred },
	         place);
	begin_answer(decoder, query, message);
	if (query->extension)
		learn_extension(decoder, query->extension, message->bytes);
	if (more_replies_follow(query->framing, message->bytes))
		message->flags |= X11_MESSAGE_MORE;
	else
		x11_numbering_complete(&decoder->numbering);
}

static void
decode_error(X11Decoder *decoder, X11Message *message)
{
	X11Numbering *numbering = &decoder->numbering;
	Slice head = message->bytes;
	X11Opcode opcode = x11_failed_opcode(head), sent;
	X11SeqMatch place =
		x11_numbering_place_error(numbering, short_seq_of(decoder, message), opcode);

	describe(decoder, message, X11_MESSAGE_ERROR,
	         x11_identify_error(&decoder->codes, slice_u8(head, 1)), place);
	if (!(place.flags & X11_MESSAGE_UNNUMBERED)) {
		if (x11_numbering_opcode(numbering, place.x_seq, &sent) && sent >> 8 == opcode >> 8)
			opcode = sent;
		x11_numbering_complete(numbering);
	}
	message->opcode = opcode;
	message->request = x11_identify_request(&decoder->codes, opcode).type;
}

static void
decode_event(X11Decoder *decoder, X11Message *message)
{
	X11Numbering *numbering = &decoder->numbering;
	Slice head = message->bytes;
	uint16_t short_seq = x11_event_code(head) == X11_KEYMAP_NOTIFY
	                             ? numbering->answered
	                             : short_seq_of(decoder, message);

	describe(decoder, message, X11_MESSAGE_EVENT, x11_identify_event(&decoder->codes, head),
	         x11_numbering_place_event(numbering, short_seq));
	if (slice_u8(head, 0) & X11_SENT)
		message->flags |= X11_MESSAGE_SENT;
}

void
x11_decoder_response(X11Decoder *decoder, X11Message *message)
{
	decoder->answer.bytes_left = 0;
	if (slice_u8(message->bytes, 0) == X11_REPLY)
		decode_reply(decoder, message);
	else if (slice_u8(message->bytes, 0) == X11_ERROR)
		decode_error(decoder, message);
	else
		decode_event(decoder, message);
}

void
x11_decoder_response_body(X11Decoder *decoder, const uint8_t *bytes, uint64_t length)
{
	uint64_t count = MIN(length, decoder->answer.bytes_left);

	if (count == 0)
		return;
	if (!bytes) {
		decoder->answer.query = decoder->answer.bytes_left = 0;
		return;
	}
	XXH64_update(decoder->answer.body, bytes, count);
	decoder->answer.bytes_left -= count;
	if (decoder->answer.bytes_left == 0)
		decoder->answer.digest = XXH64_digest(decoder->answer.body);
}

void
x11_decoder_response_end(X11Decoder *decoder, X11Message *message)
{
	if (message->kind == X11_MESSAGE_REPLY && decoder->answer.query &&
	    !(message->flags & X11_MESSAGE_MORE) &&
	    x11_repeats_note(decoder->context->repeats, decoder->answer.query,
	                     decoder->answer.digest))
		message->flags |= X11_MESSAGE_REPEAT;
}

static void
note_usual_opcode(X11Decoder *decoder)
{
	const X11Numbering *numbering = &decoder->numbering;
	X11Opcode usual = 0, opcode;
	unsigned count = 0;

	if (!x11_numbering_opcode(numbering, numbering->begun - USUAL_OPCODE_SAMPLE, &usual))
		return;
	for (unsigned age = 0; age < USUAL_OPCODE_SAMPLE; age++)
		count += x11_numbering_opcode(numbering, numbering->begun - age, &opcode) &&
		         opcode == usual;
	decoder->usual_opcode = count > USUAL_OPCODE_SAMPLE / 2 ? usual : 0;
}

void
x11_decoder_lose(X11Decoder *decoder, X11Direction direction)
{
	if (direction == X11_TO_SERVER) {
		note_usual_opcode(decoder);
		x11_numbering_lose_requests(&decoder->numbering);
		big_requests_may_be_on(decoder);
	} else {
		decoder->answer.query = 0;
	}
}
