/* Reads pcap and pcapng files, as pcap-savefile(5) and draft-ietf-opsawg-pcapng lay them out. */
#include "capture/file/savefile.h"

#include "common/cli.h"
#include "protocol/trace/reader.h"

enum {
	MAX_RECORD = 16 << 20,
	MAX_INTERFACES = 1 << SAVEFILE_INTERFACE_BITS,
	PCAP_HEADER = 24,
	PCAP_MAJOR = 2,
	PCAPNG_BYTE_ORDER = 0x1a2b3c4d,
	BLOCK_FRAMING = 12,
};

enum {
	BLOCK_INTERFACE = 1,
	BLOCK_OLD_PACKET = 2,
	BLOCK_SIMPLE_PACKET = 3,
	BLOCK_STATISTICS = 5,
	BLOCK_PACKET = 6,
	BLOCK_SECTION = 0x0a0d0d0a,
};

enum {
	OPTION_END = 0,
	OPTION_INTERFACE_DROPS = 5,
	OPTION_SYSTEM_DROPS = 7,
	OPTION_TIME_RESOLUTION = 9,
	OPTION_TIME_OFFSET = 14,
};

typedef struct {
	uint32_t magic;
	uint32_t tick_ns;
	uint32_t record_header;
} PcapVariant;

static const PcapVariant pcap_variants[] = {
	{ 0xa1b2c3d4, 1000, 16 },
	{ 0xa1b23c4d, 1, 16 },
	{ 0xa1b2cd34, 1000, 24 }, /* Kuznetzov's, with the interface and protocol added */
};

typedef struct {
	int link_type;
	uint32_t snap_length;
	uint64_t ticks_per_second;
	uint32_t tick_ns; /* 0 unless it is a whole number */
	int64_t offset_s;
	int64_t dropped;
} SavefileInterface;

struct Savefile {
	Feed *feed;
	bool little_endian;
	const char *problem;

	const PcapVariant *pcap; /* NULL for pcapng */
	uint16_t pcap_minor;
	int link_type;

	GArray *interfaces; /* of the present section */
	int64_t time_ns;
	int64_t dropped;
};

void
savefile_free(Savefile *file)
{
	if (!file)
		return;
	feed_free(file->feed);
	g_array_unref(file->interfaces);
	g_free(file);
}

static Slice
peek(Savefile *file, size_t length)
{
	Slice ahead = feed_peek(file->feed, length);

	ahead.little_endian = file->little_endian;
	return ahead;
}

/* Adopts the byte order in which the field reads as `magic`, if there is one. */
static bool
match_magic(Savefile *file, Slice header, size_t offset, uint32_t magic)
{
	header.little_endian = slice_u8(header, offset) == (magic & 0xff);
	if (slice_u32(header, offset) != magic)
		return false;
	file->little_endian = header.little_endian;
	return true;
}

static bool
refuse(const Savefile *file, Slice header, GError **error)
{
	if (feed_problem(file->feed))
		return fail(error, "%s; give -r a whole pcap or pcapng file",
		            feed_problem(file->feed));
	if (!header.length)
		return fail(error, "the file is empty; capture again, as with: tcpdump -w FILE");
	if (trace_has_magic(header.bytes, header.length))
		return fail(error, "this is a trace already; read it with xcapanalyse");
	if (file->pcap)
		return fail(error, "the file ends within its header; capture or copy it again");
	return fail(error, "not a pcap or pcapng file, plain or compressed with gzip or zstd; "
	                   "unpack it, or convert it with editcap");
}

/* Passes over the header of a pcap file, if one lies ahead. */
static bool
take_pcap_header(Savefile *file)
{
	Slice header = feed_peek(file->feed, PCAP_HEADER);

	for (size_t i = 0; i < G_N_ELEMENTS(pcap_variants); i++) {
		if (!match_magic(file, header, 0, pcap_variants[i].magic))
			continue;
		file->pcap = &pcap_variants[i];
		if (header.length < PCAP_HEADER)
			return false;
		/* The upper half tells of a frame check sequence, which IP leaves out. */
		file->link_type = (int)(slice_u32(peek(file, PCAP_HEADER), 20) & 0xffff);
		file->pcap_minor = slice_u16(peek(file, PCAP_HEADER), 6);
		feed_skip(file->feed, PCAP_HEADER);
		return true;
	}
	return false;
}

Savefile *
savefile_new(Feed *feed, GError **error)
{
	g_autoptr(Savefile) file = g_new0(Savefile, 1);
	Slice header = feed_peek(feed, PCAP_HEADER);

	file->feed = feed;
	file->interfaces = g_array_new(false, false, sizeof(SavefileInterface));
	file->dropped = -1;
	if (slice_u32(header, 0) == BLOCK_SECTION &&
	    match_magic(file, header, 8, PCAPNG_BYTE_ORDER))
		return g_steal_pointer(&file);

	if (!take_pcap_header(file)) {
		refuse(file, header, error);
		return NULL;
	}
	return g_steal_pointer(&file);
}

static bool
damaged(Savefile *file)
{
	file->problem = "it is damaged part way";
	return false;
}

/* Takes the next `length` bytes. A feed that has ended between records is no problem. */
static inline bool
take_record(Savefile *file, uint64_t length, Slice *record)
{
	if (length > MAX_RECORD)
		return damaged(file);
	*record = slice_part(peek(file, length), 0, length);
	if (record->length < length) {
		file->problem = record->length ? "it is cut short" : NULL;
		return false;
	}
	feed_skip(file->feed, length);
	return true;
}

/* Files may have been joined with cat(1). As a time, a magic number would lie after 2055. */
static void
skip_further_headers(Savefile *file)
{
	while (slice_u32(peek(file, 8), 0) == file->pcap->magic &&
	       slice_u16(peek(file, 8), 4) == PCAP_MAJOR && take_pcap_header(file))
		continue;
}

static bool
next_in_pcap(Savefile *file, Frame *frame)
{
	skip_further_headers(file);

	uint32_t header_length = file->pcap->record_header;
	Slice record = peek(file, header_length);
	uint32_t first = slice_u32(record, 8), second = slice_u32(record, 12);
	/* Before version 2.3 the two lengths were the other way round, and in it they may be. */
	bool swapped = file->pcap_minor < 3 || (file->pcap_minor == 3 && first > second);
	uint32_t captured = swapped ? second : first, length = swapped ? first : second;

	if (!take_record(file, (uint64_t)header_length + captured, &record))
		return false;
	/* A file system leaves zeros where a crash kept it from writing. */
	if (!captured && !length)
		return damaged(file);
	*frame = (Frame){
		.time_ns = (int64_t)slice_u32(record, 0) * SECOND +
		           (int64_t)slice_u32(record, 4) * file->pcap->tick_ns,
		.bytes = record.bytes + header_length,
		.captured = captured,
		.length = length,
		.link_type = file->link_type,
	};
	return true;
}

/* The value of a pcapng option; empty if it is absent. */
static Slice
find_option(Slice body, size_t at, uint16_t code)
{
	while (slice_has(body, at, 4) && slice_u16(body, at) != OPTION_END) {
		size_t length = slice_u16(body, at + 2);

		if (slice_u16(body, at) == code)
			return slice_part(body, at + 4, length);
		at += 4 + (length + 3) / 4 * 4;
	}
	return slice_part(body, 0, 0);
}

static bool
add_interface(Savefile *file, Slice body)
{
	Slice option = find_option(body, 8, OPTION_TIME_RESOLUTION);
	uint8_t resolution = option.length ? slice_u8(option, 0) : 6;
	SavefileInterface interface = {
		.link_type = slice_u16(body, 0),
		.snap_length = slice_u32(body, 4),
		.ticks_per_second = 1,
		.offset_s = (int64_t)slice_u64(find_option(body, 8, OPTION_TIME_OFFSET), 0),
	};

	for (unsigned power = resolution & 0x7f; power > 0; power--) {
		if (!g_uint64_checked_mul(&interface.ticks_per_second, interface.ticks_per_second,
		                          resolution & 0x80 ? 2 : 10))
			return damaged(file);
	}
	if (SECOND % interface.ticks_per_second == 0)
		interface.tick_ns = SECOND / interface.ticks_per_second;
	g_array_append_val(file->interfaces, interface);
	return file->interfaces->len <= MAX_INTERFACES || damaged(file);
}

static SavefileInterface *
find_interface(Savefile *file, uint32_t id)
{
	return id < file->interfaces->len ? &g_array_index(file->interfaces, SavefileInterface, id)
	                                  : NULL;
}

/* Each statistics block counts from the start of the capture. */
static void
read_statistics(Savefile *file, Slice body)
{
	SavefileInterface *interface = find_interface(file, slice_u32(body, 0));
	Slice by_interface = find_option(body, 12, OPTION_INTERFACE_DROPS);
	Slice by_system = find_option(body, 12, OPTION_SYSTEM_DROPS);
	int64_t dropped = (int64_t)MIN(slice_u64(by_interface, 0), UINT32_MAX) +
	                  (int64_t)MIN(slice_u64(by_system, 0), UINT32_MAX);

	if (!interface || (!by_interface.length && !by_system.length))
		return;
	file->dropped = MAX(file->dropped, 0) + dropped - interface->dropped;
	interface->dropped = dropped;
}

static int64_t
time_of(const SavefileInterface *interface, uint64_t ticks)
{
	long double tick_ns = (long double)SECOND / interface->ticks_per_second;
	long double time_ns = ticks * tick_ns + (long double)interface->offset_s * SECOND;

	return (int64_t)CLAMP(time_ns, 0, FRAME_MAX_TIME_NS);
}

static bool
read_packet(Savefile *file, uint32_t type, Slice body, Frame *frame)
{
	bool simple = type == BLOCK_SIMPLE_PACKET;
	uint32_t id = simple ? 0 : type == BLOCK_PACKET ? slice_u32(body, 0) : slice_u16(body, 0);
	const SavefileInterface *interface = find_interface(file, id);
	size_t data_at = simple ? 4 : 20;
	uint32_t length = slice_u32(body, data_at - 4);
	uint32_t captured = simple ? length : slice_u32(body, 12);
	uint64_t ticks = (uint64_t)slice_u32(body, 4) << 32 | slice_u32(body, 8);

	if (!interface)
		return damaged(file);
	if (simple && interface->snap_length)
		captured = MIN(captured, interface->snap_length);
	if (!slice_has(body, data_at, captured))
		return damaged(file);

	/* A simple packet has no time of its own. The usual resolutions are spared the division. */
	if (!simple && interface->tick_ns && !interface->offset_s &&
	    !__builtin_mul_overflow(ticks, interface->tick_ns, &file->time_ns))
		file->time_ns = MIN(file->time_ns, FRAME_MAX_TIME_NS);
	else if (!simple)
		file->time_ns = time_of(interface, ticks);
	*frame = (Frame){
		.time_ns = file->time_ns,
		.bytes = body.bytes + data_at,
		.captured = captured,
		.length = length,
		.interface = id,
		.link_type = interface->link_type,
	};
	return true;
}

static bool
take_block(Savefile *file, uint32_t *type, Slice *body)
{
	Slice block = peek(file, BLOCK_FRAMING);
	uint32_t length = BLOCK_FRAMING;

	*type = slice_u32(block, 0);
	if (block.length >= BLOCK_FRAMING) {
		if (*type == BLOCK_SECTION && !match_magic(file, block, 8, PCAPNG_BYTE_ORDER))
			return damaged(file);
		length = slice_u32(peek(file, BLOCK_FRAMING), 4);
	}
	if (length < BLOCK_FRAMING || length % 4)
		return damaged(file);
	if (!take_record(file, length, &block))
		return false;
	*body = slice_part(block, 8, length - BLOCK_FRAMING);
	return slice_u32(block, length - 4) == length || damaged(file);
}

static bool
next_in_pcapng(Savefile *file, Frame *frame)
{
	uint32_t type;
	Slice body;

	while (take_block(file, &type, &body)) {
		if (type == BLOCK_PACKET || type == BLOCK_OLD_PACKET || type == BLOCK_SIMPLE_PACKET)
			return read_packet(file, type, body, frame);
		if (type == BLOCK_SECTION)
			g_array_set_size(file->interfaces, 0);
		else if (type == BLOCK_STATISTICS)
			read_statistics(file, body);
		else if (type == BLOCK_INTERFACE && !add_interface(file, body))
			break;
	}
	return false;
}

bool
savefile_next(Savefile *file, Frame *frame)
{
	return file->pcap ? next_in_pcap(file, frame) : next_in_pcapng(file, frame);
}

const char *
savefile_problem(const Savefile *file)
{
	return feed_problem(file->feed) ? feed_problem(file->feed) : file->problem;
}

int64_t
savefile_dropped(const Savefile *file)
{
	return file->dropped;
}
