/* What we need to know about other processes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A file in its folder, or NULL. `size` may be NULL. The caller frees it. */
char *process_read(uint32_t pid, const char *name, size_t *size);

/* The path of its program, or NULL. The caller frees it. */
char *process_executable(uint32_t pid);

/* Our path to the file that it calls `path`. The caller frees it. */
char *process_resolve(uint32_t pid, const char *path);

/* The first number in a line of its status, such as "Tgid"; or 0. */
uint32_t process_status(uint32_t pid, const char *label);

/* The program's name, or NULL. It never comes from the arguments. The caller frees it. */
char *process_name(uint32_t pid);

/* 0 if it is unknown. xcap's own is left unknown, since no client is above it. */
uint32_t process_parent(uint32_t pid);

/* The numbers in a process's folder "fd" or "task", as ints. With no `folder`, all processes. */
GArray *process_list(uint32_t pid, const char *folder);

/* The inode of the socket with that descriptor, or 0 if it is none. */
uint64_t process_socket(uint32_t pid, int fd);
bool process_holds_socket(uint32_t pid, uint64_t inode);

/* Whether this is a desktop service, which an application may start and which never exits. */
bool process_is_service(const char *name);

/* Whether we have a child, of our own or adopted, that is no such service. */
bool process_has_children(void);
