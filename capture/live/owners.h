/* Notes whose each sniffed connection is, if its client is on this machine. */
#pragma once

#include "capture/recorder.h"

typedef struct SocketOwners SocketOwners;

/* Forks, so it comes before any thread is started, and before privileges are dropped. */
SocketOwners *socket_owners_new(GError **error);
void socket_owners_free(SocketOwners *owners);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SocketOwners, socket_owners_free)

/* Becomes the recorder's watcher. */
void socket_owners_watch(SocketOwners *owners, Recorder *recorder);
