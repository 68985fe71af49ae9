/* X traffic written as text. */
#include "tests/x11/script.h"

#include <stdlib.h>

typedef struct {
	RecorderConnection *connection;
	ScriptWriter writer; /* in its place */
	void *data;
	ScriptShape shape;
	TraceDirection direction;
	uint64_t offsets[TRACE_DIRECTIONS];
	GByteArray *bytes;
} Player;

/* `bytes` is NULL for a hole. */
static void
send_packet(Player *player, const uint8_t *bytes, size_t length, bool push)
{
	TracePacket packet = {
		.offset = player->offsets[player->direction],
		.length = length,
		.direction = player->direction,
		.flags = push ? TRACE_PACKET_PSH : 0,
	};
	/* A copy of exactly this size lets the sanitiser see a read beyond it. */
	g_autofree uint8_t *copy = g_memdup(bytes, length);

	if (player->writer) {
		player->writer(player->data, player->direction, copy, length);
		return;
	}
	player->offsets[player->direction] += length;
	recorder_packet(player->connection, &packet);
	if (bytes)
		recorder_data(player->connection, player->direction, 0, copy, length);
	else
		recorder_hole(player->connection, player->direction, 0, length);
}

static void
flush(Player *player, bool push)
{
	GByteArray *bytes = player->bytes;
	size_t segment = player->shape.segment ?: bytes->len;

	for (size_t at = 0; at < bytes->len; at += segment)
		send_packet(player, bytes->data + at, MIN(segment, bytes->len - at),
		            push && at + segment >= bytes->len);
	g_byte_array_set_size(bytes, 0);
}

static void
put(Player *player, uint32_t value, unsigned size)
{
	for (unsigned i = 0; i < size; i++) {
		uint8_t byte = value >> 8 * (player->shape.big_endian ? size - 1 - i : i);

		g_byte_array_append(player->bytes, &byte, 1);
	}
}

static void
put_zeros(Player *player, size_t count)
{
	while (count-- > 0)
		put(player, 0, 1);
}

static void
play_word(Player *player, const char *word)
{
	char *end;

	if (*word == '\'') {
		for (const char *c = word + 1; *c; c++)
			put(player, *c == '|' ? 0 : *c, 1);
		put_zeros(player, -strlen(word + 1) % 4);
	} else if (*word == '+') {
		put_zeros(player, strtoul(word + 1, NULL, 0));
	} else if (*word == '?') {
		flush(player, false);
		send_packet(player, NULL, strtoul(word + 1, NULL, 0), true);
	} else if (g_str_equal(word, "...")) {
		put_zeros(player, -player->bytes->len % 32);
	} else if (g_str_equal(word, "order")) {
		put(player, player->shape.big_endian ? 'B' : 'l', 1);
	} else {
		uint32_t value = strtoul(word, &end, 0);

		g_assert_true(end > word);
		put(player, value, *end == ':' ? end[1] - '0' : 1);
	}
}

static void
play(Player player, const char *script)
{
	g_auto(GStrv) lines = g_strsplit(script, "\n", -1);
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	player.bytes = bytes;
	for (char **line = lines; *line && **line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", -1);
		unsigned n_words = g_strv_length(words), times = 1;

		if (*words[n_words - 1] == 'x')
			times = strtoul(words[--n_words] + 1, NULL, 0);
		player.direction = (**line == '<') != player.shape.reversed;
		while (times-- > 0) {
			for (unsigned i = 1; i < n_words; i++)
				play_word(&player, words[i]);
			flush(&player, true);
		}
	}
}

void
script_play(RecorderConnection *connection, const char *script, ScriptShape shape)
{
	play((Player){ .connection = connection, .shape = shape }, script);
}

void
script_write(const char *script, ScriptShape shape, ScriptWriter writer, void *data)
{
	play((Player){ .writer = writer, .data = data, .shape = shape }, script);
}
