/* Names addresses in the background, by way of xcap-symbols, whose source gives the protocol. */
#include "symbols/symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"

enum {
	EXPLAIN_AFTER_MS = 2000,
	GIVE_UP_AFTER_MS = 60000, /* without a single answer */
};

struct Symbols {
	char *program;
	pid_t pid;
	int socket;
	bool given_up;
	GHashTable *by_question;
	GQueue unanswered;
	GString *unsent, *unparsed;
	GStringChunk *names;
};

static void
symbol_free(void *data)
{
	Symbol *symbol = data;

	g_array_unref(symbol->frames);
	g_free(symbol);
}

static void
stop_program(Symbols *symbols)
{
	/* command.c reaps every child, and then the id is no longer ours. */
	if (symbols->pid > 0 && waitpid(symbols->pid, NULL, WNOHANG) == 0) {
		kill(symbols->pid, SIGKILL);
		waitpid(symbols->pid, NULL, 0);
	}
	if (symbols->socket >= 0)
		close(symbols->socket);
	symbols->pid = 0;
	symbols->socket = -1;
}

void
symbols_free(Symbols *symbols)
{
	if (!symbols)
		return;
	stop_program(symbols);
	g_queue_clear(&symbols->unanswered);
	g_hash_table_unref(symbols->by_question);
	g_string_free(symbols->unsent, TRUE);
	g_string_free(symbols->unparsed, TRUE);
	g_string_chunk_free(symbols->names);
	g_free(symbols->program);
	g_free(symbols);
}

static const char *
keep_name(Symbols *symbols, const char *name)
{
	return name && *name ? g_string_chunk_insert_const(symbols->names, name) : NULL;
}

/* Takes `key`. */
static Symbol *
add_symbol(Symbols *symbols, char *key, TraceFrame frame, bool settled)
{
	Symbol *symbol = g_new(Symbol, 1);

	frame.function = keep_name(symbols, frame.function);
	frame.file = keep_name(symbols, frame.file);
	frame.module = keep_name(symbols, frame.module);
	frame.build_id = keep_name(symbols, frame.build_id);
	*symbol = (Symbol){ settled, g_array_new(FALSE, FALSE, sizeof(TraceFrame)) };
	g_array_append_val(symbol->frames, frame);
	g_hash_table_insert(symbols->by_question, key, symbol);
	if (!settled) {
		g_string_append(symbols->unsent, key);
		g_queue_push_tail(&symbols->unanswered, symbol);
	}
	return symbol;
}

const Symbol *
symbols_get(Symbols *symbols, const char *module, uint64_t offset)
{
	g_autofree char *question = g_strdup_printf("%" PRIx64 " %s\n", offset, module ?: "");
	const Symbol *known = g_hash_table_lookup(symbols->by_question, question);

	if (known)
		return known;

	const char *space = module ? strchr(module, ' ') : NULL;
	g_autofree char *build_id =
		space && *module != '@' ? g_strndup(module, space - module) : NULL;
	/* Of the path, only the base name: its folders may name the user. */
	const TraceFrame frame = { .module = space ? basename(space + 1) : NULL,
		                   .offset = offset,
		                   .build_id = build_id };

	return add_symbol(symbols, g_steal_pointer(&question), frame,
	                  !space || strchr(module, '\n') || symbols->given_up);
}

const Symbol *
symbols_get_named(Symbols *symbols, TraceFrame frame)
{
	g_autofree char *key = g_strdup_printf("\n%s\n%s\n%s\n%u", frame.module, frame.file,
	                                       frame.function, frame.line);

	return g_hash_table_lookup(symbols->by_question, key)
	               ?: add_symbol(symbols, g_steal_pointer(&key), frame, true);
}

static void
give_up(Symbols *symbols, const char *reason)
{
	cli_say("some call stacks will have no names: %s: %s", symbols->program, reason);
	stop_program(symbols);
	symbols->given_up = true;
	for (Symbol *symbol; (symbol = g_queue_pop_head(&symbols->unanswered));)
		symbol->settled = true;
}

/* In a process group of its own, so that the Ctrl-C which ends the application spares it. */
static int
start_program(Symbols *symbols)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

	int problem = posix_spawn(&symbols->pid, symbols->program, &actions, &attributes,
	                          (char *[]){ symbols->program, NULL }, environ);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	symbols->socket = ends[0];
	return problem;
}

Symbols *
symbols_new(void)
{
	Symbols *symbols = g_new0(Symbols, 1);

	symbols->program = cli_helper("symbols", "xcap-symbols");
	symbols->socket = -1;
	symbols->by_question = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, symbol_free);
	symbols->unsent = g_string_new(NULL);
	symbols->unparsed = g_string_new(NULL);
	symbols->names = g_string_chunk_new(4096);

	int problem = start_program(symbols);

	if (problem)
		give_up(symbols, g_strerror(problem));
	return symbols;
}

/* The frames of the answer copy their module and offset from the unnamed one, and then replace it.
 */
static void
take_answer_line(Symbols *symbols, const char *line)
{
	Symbol *symbol = g_queue_peek_head(&symbols->unanswered);
	g_auto(GStrv) fields = g_strsplit(line, "\t", 3);

	if (g_strv_length(fields) == 3) {
		TraceFrame frame = g_array_index(symbol->frames, TraceFrame, 0);

		frame.line = strtoul(fields[0], NULL, 10);
		frame.file = keep_name(symbols, fields[1]);
		frame.function = keep_name(symbols, fields[2]);
		frame.build_id = frame.file ? NULL : frame.build_id;
		g_array_append_val(symbol->frames, frame);
		return;
	}
	if (symbol->frames->len > 1)
		g_array_remove_index(symbol->frames, 0);
	symbol->settled = true;
	g_queue_pop_head(&symbols->unanswered);
}

static void
take_answers(Symbols *symbols)
{
	char buffer[16384];
	ssize_t length;

	while ((length = recv(symbols->socket, buffer, sizeof(buffer), MSG_DONTWAIT)) > 0)
		g_string_append_len(symbols->unparsed, buffer, length);

	bool ended = length == 0 || errno != EAGAIN;
	char *line = symbols->unparsed->str;

	for (char *end; symbols->unanswered.length && (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		take_answer_line(symbols, line);
	}
	g_string_erase(symbols->unparsed, 0, line - symbols->unparsed->str);
	if (ended)
		give_up(symbols, "it ended early");
}

void
symbols_advance(Symbols *symbols)
{
	if (symbols->unanswered.length == 0)
		return;

	ssize_t sent = send(symbols->socket, symbols->unsent->str, symbols->unsent->len,
	                    MSG_DONTWAIT | MSG_NOSIGNAL);

	if (sent > 0)
		g_string_erase(symbols->unsent, 0, sent);
	take_answers(symbols);
}

void
symbols_settle(Symbols *symbols)
{
	bool explained = false;

	for (symbols_advance(symbols); symbols->unanswered.length > 0; symbols_advance(symbols)) {
		struct pollfd ready = { symbols->socket,
			                POLLIN | (symbols->unsent->len ? POLLOUT : 0), 0 };

		if (poll(&ready, 1, explained ? GIVE_UP_AFTER_MS : EXPLAIN_AFTER_MS) != 0)
			continue;
		if (explained)
			give_up(symbols, "it does not answer");
		else
			cli_say("looking up the names in the call stacks");
		explained = true;
	}
}

void
symbols_complete_stack(Symbols **symbols, const TraceStack *stack, GArray *frames)
{
	const Symbol *found[TRACE_MAX_FRAMES] = { 0 };

	for (unsigned i = 0; i < stack->n_frames; i++) {
		const TraceFrame *frame = &stack->frames[i];

		/* A trace from elsewhere must not choose the folder that is read. */
		if (!frame->build_id || !frame->module || strchr(frame->module, '/') ||
		    strpbrk(frame->build_id, "/ "))
			continue;

		g_autofree char *module = g_strjoin(" ", frame->build_id, frame->module, NULL);

		*symbols = *symbols ?: symbols_new();
		found[i] = symbols_get(*symbols, module, frame->offset);
	}
	if (*symbols)
		symbols_settle(*symbols);
	for (unsigned i = 0; i < stack->n_frames; i++) {
		if (found[i] && g_array_index(found[i]->frames, TraceFrame, 0).function)
			g_array_append_vals(frames, found[i]->frames->data, found[i]->frames->len);
		else
			g_array_append_val(frames, stack->frames[i]);
	}
	g_array_set_size(frames, MIN(frames->len, TRACE_MAX_FRAMES));
}
