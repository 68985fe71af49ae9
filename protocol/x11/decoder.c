/* Turns the first bytes of each message into what a trace keeps of it. */
#include "protocol/x11/decoder.h"

enum {
	NUMBERING_BUDGET = 64 << 20,
	FLOOD_SAMPLE = 32,
	ATOM_STRING = 31,
	ATOM_WM_CLASS = 67,
	RECORD_END_OF_DATA = 5,
	GLX_GET_FB_CONFIGS_SGIX = 0x10004,
};

void
x11_context_init(X11Context *context, TraceNames *names)
{
	*context = (X11Context){
		.catalogue = x11_catalogue_new(names),
		.repeats = x11_repeats_new(),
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
		.vocabulary = { .catalogue = context->catalogue, .shared = shared },
	};
	x11_numbering_init(&decoder->numbering, &context->numbering_budget);
}

void
x11_decoder_clear(X11Decoder *decoder)
{
	x11_numbering_clear(&decoder->numbering);
}

static inline void
begin_draft(X11Draft *draft, TraceMessageKind kind, X11Identity identity, X11Place place)
{
	TraceMessage *message = &draft->message;

	message->kind = kind;
	message->name = identity.name;
	message->x_seq = place.x_seq;
	message->flags = place.flags | (identity.inferred ? TRACE_MESSAGE_INFERRED : 0);
	message->request = NULL;
	message->text = NULL;
	message->text_length = message->n_args = 0;
}

static void
keep_text(X11Draft *draft, const X11Layout *layout, Slice head, uint64_t length)
{
	uint64_t end = layout->measure(head);
	size_t count = MIN(end - layout->size, TRACE_MAX_TEXT);

	if (x11_pad(end) != length || layout->size + count > head.length)
		return;
	memcpy(draft->text, head.bytes + layout->size, count);
	draft->text[count] = '\0';
	draft->message.text = draft->text;
	draft->message.text_length = count;
}

static inline uint32_t
read_field(X11Field field, Slice head)
{
	if (field.size == 4)
		return slice_u32(head, field.offset);
	if (field.size == 1)
		return slice_u8(head, field.offset);
	if (field.type == TRACE_ARG_SIGNED)
		return (int16_t)slice_u16(head, field.offset);
	return slice_u16(head, field.offset);
}

/* Nothing else copies a message's contents into a trace. */
static inline void
keep_fields(X11Draft *draft, const X11Layout *layout, Slice head, uint64_t length)
{
	TraceMessage *message = &draft->message;
	unsigned count = MIN(layout->n_args, trace_message_args(message)->count), i;

	for (i = 0; i < count && layout->args[i].offset + layout->args[i].size <= head.length; i++)
		message->args[i] = read_field(layout->args[i], head);
	message->n_args = i;
	if (layout->has_text)
		keep_text(draft, layout, head, length);
}

static bool
is_program_name(const char *name)
{
	size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-");

	return length > 0 && length <= X11_MAX_PROGRAM && name[length] == '\0';
}

/* WM_CLASS holds an instance name and a class (ICCCM 4.1.2.5). The instance is the program's name
 * by default, but some programs put a window's purpose there: "Navigator", "firefox". */
static void
note_wm_class(X11Decoder *decoder, Slice head, const X11Layout *layout)
{
	uint64_t end = layout->measure(head);
	char value[X11_HEAD_SIZE] = "";
	const char *instance = value, *class;

	if (slice_u32(head, 8) != ATOM_WM_CLASS || slice_u32(head, 12) != ATOM_STRING ||
	    end > head.length || decoder->program[0])
		return;
	if (decoder->resource_mask &&
	    (slice_u32(head, 4) & ~decoder->resource_mask) != decoder->resource_base)
		return;
	memcpy(value, head.bytes + layout->size, end - layout->size);
	class = instance + strlen(instance) + 1;
	if (is_program_name(instance) && !(g_ascii_isupper(*instance) && g_ascii_islower(*class)))
		g_strlcpy(decoder->program, instance, sizeof(decoder->program));
	else if (is_program_name(class))
		g_strlcpy(decoder->program, class, sizeof(decoder->program));
}

static void
await_reply(X11Decoder *decoder, X11Identity identity, Slice head, uint64_t length,
            const TraceMessage *request)
{
	const X11Type *type = identity.type;
	X11Query *query = x11_numbering_await(&decoder->numbering);
	bool deletes = type->role == X11_ROLE_GET_PROPERTY && slice_u8(head, 1);

	*query = (X11Query){
		.x_seq = request->x_seq,
		.type = type,
		.role = type->role,
		.inferred = identity.inferred,
	};
	if (type->comparable && head.length == length && !deletes) {
		X11Digest digest = { .state = decoder->serial << 32 };

		x11_digest_add_head(&digest, &type->layout, head, length);
		query->digest = x11_digest_value(&digest);
	}
	if (type->role == X11_ROLE_QUERY_EXTENSION && request->text)
		query->extension = x11_catalogue_extension(decoder->context->catalogue,
		                                           request->text, request->text_length);
	if (type->role == X11_ROLE_GLX_VENDOR && slice_u32(head, 4) == GLX_GET_FB_CONFIGS_SGIX)
		query->role = X11_ROLE_GLX_CONFIGS;
	if (query->role == X11_ROLE_GLX_CONFIGS)
		decoder->asked_glx_configs = true;
	if (type->role == X11_ROLE_ENABLE_BIG_REQUESTS && length == type->layout.size)
		decoder->big_requests = X11_BIG_REQUESTS_ON;
}

static void
doubt_big_requests(X11Decoder *decoder)
{
	if (decoder->big_requests == X11_BIG_REQUESTS_OFF)
		decoder->big_requests = X11_BIG_REQUESTS_UNKNOWN;
}

void
x11_decoder_request(X11Decoder *decoder, Slice head, uint64_t length, X11Draft *draft)
{
	X11Opcode opcode = x11_request_opcode(head);
	X11Identity identity = x11_identify_request(&decoder->vocabulary, opcode);
	const X11Type *type = identity.type;
	X11Place place = {
		.x_seq = x11_numbering_add(&decoder->numbering, opcode),
		.flags = decoder->numbering.adrift ? TRACE_MESSAGE_UNNUMBERED : 0,
	};
	const TraceMessage *message = &draft->message;

	begin_draft(draft, TRACE_REQUEST, identity, place);
	if (!type) {
		/* It looks like Enable, under an opcode that we did not see given out. */
		if (opcode >> 8 >= X11_FIRST_MAJOR && (opcode & 0xff) == 0 &&
		    length == X11_REQUEST_HEADER)
			doubt_big_requests(decoder);
		return;
	}
	keep_fields(draft, &type->layout, head, length);
	if (message->n_args > 0)
		decoder->recent_ids[message->args[0] % X11_RECENT_IDS] = message->args[0];
	if (type->kind == TRACE_NAME_QUERY)
		await_reply(decoder, identity, head, length, message);
	else if (type->role == X11_ROLE_CHANGE_PROPERTY)
		note_wm_class(decoder, head, &type->layout);
}

uint64_t
x11_decoder_response_length(const X11Decoder *decoder, Slice header)
{
	if (G_UNLIKELY(decoder->asked_glx_configs) && slice_u8(header, 0) == X11_REPLY &&
	    header.length >= 16) {
		const X11Query *query =
			x11_numbering_find_reply(&decoder->numbering, x11_echo(header));

		/* Old servers got this length wrong, so libxcb works it out, and we follow it. */
		if (query && query->role == X11_ROLE_GLX_CONFIGS)
			return X11_RESPONSE_SIZE +
			       4 * (uint64_t)(2 * slice_u32(header, 8) * slice_u32(header, 12));
	}
	return x11_response_length(header);
}

static bool
more_replies_follow(X11Role role, Slice reply)
{
	return (role == X11_ROLE_FONT_SERIES && slice_u8(reply, 1) != 0) ||
	       (role == X11_ROLE_RECORD_SERIES && slice_u8(reply, 1) != RECORD_END_OF_DATA) ||
	       (role == X11_ROLE_PRINT_SERIES && slice_u32(reply, 12) == 0);
}

static void
learn_extension(X11Decoder *decoder, X11ExtensionId extension, Slice reply)
{
	X11Vocabulary *vocabulary = &decoder->vocabulary;
	X11Grant grant = { extension, slice_u8(reply, 10), slice_u8(reply, 11) };

	if (!slice_u8(reply, 8))
		return;
	x11_catalogue_learn(vocabulary->catalogue, &vocabulary->own, slice_u8(reply, 9), grant);
	x11_catalogue_learn(vocabulary->catalogue, vocabulary->shared, slice_u8(reply, 9), grant);
}

static void
begin_answer(X11Decoder *decoder, const X11Query *query, Slice head, uint64_t length)
{
	if (decoder->answer.x_seq != query->x_seq) {
		decoder->answer.x_seq = query->x_seq;
		decoder->answer.query = query->digest;
		decoder->answer.digest = (X11Digest){ 0 };
	}
	if (decoder->answer.query)
		decoder->answer.bytes_left = x11_digest_add_head(&decoder->answer.digest,
		                                                 &query->type->reply, head, length);
}

/* The request is one that the tables lack, or was not seen. */
static void
decode_stray_reply(X11Decoder *decoder, X11Place place, X11Draft *draft)
{
	X11Numbering *numbering = &decoder->numbering;
	X11Identity identity = { 0 };
	X11Opcode opcode;

	if (!(place.flags & TRACE_MESSAGE_UNNUMBERED) &&
	    x11_numbering_opcode(numbering, place.x_seq, &opcode))
		identity = x11_identify_request(&decoder->vocabulary, opcode);
	if (identity.name && identity.name->kind == TRACE_NAME_REQUEST) {
		identity.name = NULL;
		/* That request has no reply, so our numbers are wrong. */
		if (numbering->renumbered)
			x11_numbering_lose_requests(numbering);
	}
	if (!identity.name) {
		identity.name = x11_catalogue_unknown(decoder->context->catalogue);
		place.flags |= TRACE_MESSAGE_UNNUMBERED;
	}
	begin_draft(draft, TRACE_REPLY, identity, place);
	decoder->answer.query = 0;
}

static void
decode_reply(X11Decoder *decoder, Slice head, uint64_t length, X11Draft *draft)
{
	X11Place place = x11_numbering_place_reply(&decoder->numbering, x11_echo(head), length);
	const X11Query *query = place.query;
	X11Identity identity;

	if (!query) {
		decode_stray_reply(decoder, place, draft);
		return;
	}
	identity = (X11Identity){
		.name = x11_catalogue_name(decoder->context->catalogue, query->type),
		.inferred = query->inferred,
	};
	begin_draft(draft, TRACE_REPLY, identity, place);
	keep_fields(draft, &query->type->reply, head, length);
	begin_answer(decoder, query, head, length);
	if (query->extension)
		learn_extension(decoder, query->extension, head);
	if (more_replies_follow(query->role, head))
		draft->message.flags |= TRACE_MESSAGE_MORE;
	else
		x11_numbering_settle(&decoder->numbering);
}

static void
decode_error(X11Decoder *decoder, Slice head, X11Draft *draft)
{
	X11Numbering *numbering = &decoder->numbering;
	X11Opcode opcode = x11_failed_opcode(head), sent;
	X11Place place = x11_numbering_place_error(numbering, x11_echo(head), opcode);

	begin_draft(draft, TRACE_ERROR, x11_identify_error(&decoder->vocabulary, slice_u8(head, 1)),
	            place);
	if (!(place.flags & TRACE_MESSAGE_UNNUMBERED)) {
		if (x11_numbering_opcode(numbering, place.x_seq, &sent) && sent >> 8 == opcode >> 8)
			opcode = sent;
		x11_numbering_settle(numbering);
	}
	draft->message.request = x11_identify_request(&decoder->vocabulary, opcode).name;
}

static void
decode_event(X11Decoder *decoder, Slice head, uint64_t length, X11Draft *draft)
{
	X11Numbering *numbering = &decoder->numbering;
	X11Identity identity = x11_identify_event(&decoder->vocabulary, head);
	bool has_echo = x11_event_code(head) != X11_KEYMAP_NOTIFY;
	TraceMessage *message = &draft->message;

	begin_draft(draft, TRACE_EVENT, identity,
	            x11_numbering_place_event(numbering,
	                                      has_echo ? x11_echo(head) : numbering->answered));
	if (identity.type)
		keep_fields(draft, &identity.type->layout, head, length);
	if (slice_u8(head, 0) & X11_SENT) {
		/* Its sender may have put anything in it. */
		message->n_args = MIN(message->n_args, 1);
		message->flags |= TRACE_MESSAGE_SENT;
	}
}

void
x11_decoder_response(X11Decoder *decoder, Slice head, uint64_t length, X11Draft *draft)
{
	decoder->answer.bytes_left = 0;
	if (slice_u8(head, 0) == X11_REPLY)
		decode_reply(decoder, head, length, draft);
	else if (slice_u8(head, 0) == X11_ERROR)
		decode_error(decoder, head, draft);
	else
		decode_event(decoder, head, length, draft);
}

void
x11_decoder_response_body(X11Decoder *decoder, const uint8_t *bytes, uint64_t length)
{
	uint64_t count = MIN(length, decoder->answer.bytes_left);

	decoder->answer.bytes_left -= count;
	if (bytes)
		x11_digest_add(&decoder->answer.digest, bytes, count);
	else if (count > 0)
		decoder->answer.query = decoder->answer.bytes_left = 0;
}

void
x11_decoder_response_end(X11Decoder *decoder, X11Draft *draft)
{
	TraceMessage *message = &draft->message;

	if (message->kind == TRACE_REPLY && decoder->answer.query &&
	    !(message->flags & TRACE_MESSAGE_MORE) &&
	    x11_repeats_note(decoder->context->repeats, decoder->answer.query,
	                     x11_digest_value(&decoder->answer.digest)))
		message->flags |= TRACE_MESSAGE_REPEAT;
}

static void
note_flood(X11Decoder *decoder)
{
	const X11Numbering *numbering = &decoder->numbering;
	X11Opcode usual = 0, opcode;
	unsigned count = 0;

	if (!x11_numbering_opcode(numbering, numbering->begun - FLOOD_SAMPLE, &usual))
		return;
	for (unsigned age = 0; age < FLOOD_SAMPLE; age++)
		count += x11_numbering_opcode(numbering, numbering->begun - age, &opcode) &&
		         opcode == usual;
	decoder->flood = count > FLOOD_SAMPLE / 2 ? usual : 0;
}

void
x11_decoder_lose(X11Decoder *decoder, TraceDirection direction)
{
	if (direction == TRACE_TO_SERVER) {
		note_flood(decoder);
		x11_numbering_lose_requests(&decoder->numbering);
		doubt_big_requests(decoder);
	} else {
		decoder->answer.query = 0;
	}
}
