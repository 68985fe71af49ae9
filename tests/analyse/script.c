/* Builds scripts, and reads the traces of their runs. */
#include "tests/analyse/script.h"

#include <unistd.h>

static void
thread_free(void *thread)
{
	g_array_unref(((ScriptThread *)thread)->actions);
	g_free(thread);
}

Script *
script_new(void)
{
	Script *script = g_new0(Script, 1);

	script->threads = g_ptr_array_new_with_free_func(thread_free);
	return script;
}

void
script_free(Script *script)
{
	g_ptr_array_unref(script->threads);
	g_free(script);
}

ScriptThread *
script_thread(Script *script, uint32_t pid)
{
	ScriptThread *thread = g_new(ScriptThread, 1);

	*thread = (ScriptThread){ script, script->threads->len, 0, pid,
		                  g_array_new(FALSE, FALSE, sizeof(ScriptAction)) };
	g_ptr_array_add(script->threads, thread);
	return thread;
}

ScriptThread *
script_client(Script *script)
{
	ScriptThread *thread = script_thread(script, 1 + script->threads->len);

	script_connect(thread, false);
	return thread;
}

static void
add(ScriptThread *thread, ScriptAction action)
{
	action.connection = thread->connection;
	g_array_append_val(thread->actions, action);
}

unsigned
script_connect(ScriptThread *thread, bool nagle)
{
	thread->connection = thread->script->n_connections++;
	add(thread, (ScriptAction){ SCRIPT_CONNECT, .nagle = nagle });
	return thread->connection;
}

void
script_use(ScriptThread *thread, unsigned connection)
{
	thread->connection = connection;
}

void
script_close(ScriptThread *thread)
{
	add(thread, (ScriptAction){ SCRIPT_CLOSE });
}

void
script_think(ScriptThread *thread, int64_t time_ns)
{
	add(thread, (ScriptAction){ SCRIPT_THINK, .time_ns = time_ns });
}

void
script_send(ScriptThread *thread, ScriptRequest request)
{
	add(thread, (ScriptAction){ SCRIPT_SEND, .request = request });
}

void
script_await(ScriptThread *thread)
{
	add(thread, (ScriptAction){ SCRIPT_AWAIT });
}

void
script_ask(ScriptThread *thread, unsigned count, ScriptRequest request)
{
	for (unsigned i = 0; i < count; i++) {
		script_send(thread, request);
		script_await(thread);
	}
}

void
script_await_event(ScriptThread *thread, int64_t timeout_ns)
{
	add(thread, (ScriptAction){ SCRIPT_AWAIT_EVENT, .time_ns = timeout_ns });
}

void
script_follow(ScriptThread *thread, ScriptThread *other)
{
	add(thread, (ScriptAction){ SCRIPT_FOLLOW, .other = other->index,
	                            .other_actions = other->actions->len });
}

void
script_repeat_until(ScriptThread *thread, unsigned count, ScriptThread *other)
{
	add(thread, (ScriptAction){ SCRIPT_REPEAT, .other = other->index,
	                            .other_actions = other->actions->len, .repeated = count });
}

void
script_show_window(ScriptThread *thread)
{
	script_send(thread, (ScriptRequest){ "CreateWindow", .unflushed = true,
	                                     .args = { SCRIPT_WINDOW, SCRIPT_ROOT, 600, 400 } });
	script_send(thread,
	            (ScriptRequest){ "MapWindow", .args = { SCRIPT_WINDOW }, .event = "Expose" });
	script_await_event(thread, 0);
	script_send(thread, (ScriptRequest){ "ClearArea", .args = { SCRIPT_WINDOW, 600, 400 } });
}

double
script_duration_s(const Script *script, const Link *link)
{
	ScriptRun run = script_run(script, &(Route){ *link });

	close(run.fd);
	return run.duration_s;
}

void
script_read(const Script *script, const Route *route, TraceNames **names, InputRecord record,
            void *data)
{
	int fd = script_run(script, route).fd;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(Input) input = input_open((const char *[]){ path, NULL }, true, NULL);

	g_assert_true(input_read(input, NULL, names, record, data, NULL, NULL, NULL));
	close(fd);
}

static void
feed(void *analysis, const TraceRecord *record)
{
	analysis_feed(analysis, record);
}

Report *
script_report(const Script *script, const Route *route, const Link *link)
{
	g_autoptr(TraceNames) names = NULL;
	g_autoptr(Analysis) analysis =
		analysis_new(&(AnalysisOptions){ .links = link, .n_links = !!link });

	script_read(script, route, &names, feed, analysis);
	return analysis_snapshot(analysis, names);
}
