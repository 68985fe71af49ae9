/* What a trace keeps of each message. docs/privacy.md states the same for users. */
#pragma once

#include "protocol/trace/record.h"
#include "protocol/x11/wire/message.h"

typedef struct AllowList AllowList;

/* Borrows the names. */
AllowList *allow_list_new(TraceNames *names);
void allow_list_free(AllowList *list);

/* Fills in all but the text. Nothing else copies a message's fields into a trace. */
void allow_list_apply(AllowList *list, const X11Message *message, TraceMessage *kept);

/* The program's name, if this ChangeProperty sets the WM_CLASS of one of the client's own windows;
 * otherwise NULL. The caller frees it. */
char *allow_list_program(const X11Message *request, const TraceServer *server);
