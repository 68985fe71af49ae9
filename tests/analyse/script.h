/* The inside of a script: what script.c builds and generator.c runs. */
#pragma once

#include "tests/analyse/generator.h"

typedef struct {
	enum {
		SCRIPT_CONNECT,
		SCRIPT_CLOSE,
		SCRIPT_THINK,
		SCRIPT_SEND,
		SCRIPT_AWAIT,
		SCRIPT_AWAIT_EVENT,
		SCRIPT_FOLLOW,
		SCRIPT_REPEAT,
	} kind;
	unsigned connection;
	int64_t time_ns;
	bool nagle;
	unsigned other, other_actions, repeated;
	ScriptRequest request;
} ScriptAction;

struct ScriptThread {
	Script *script;
	unsigned index, connection;
	uint32_t pid;
	GArray *actions;
};

struct Script {
	GPtrArray *threads;
	unsigned n_connections;
};
