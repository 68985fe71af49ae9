/* The state of one X server. Resources form trees: a window holds its children, and the pictures,
 * back buffers and GLX windows made for it, all of which the server frees with it. */
#include "protocol/x11/model/server.h"

#include "protocol/x11/schema/schema.h"

/* The client that holds the windows which were not seen being made. */
#define EARLIER_CLIENT UINT32_MAX

typedef struct {
	uint32_t number, resource_base;
	GQueue resources;
} ModelClient;

typedef struct ModelResource ModelResource;

struct ModelResource {
	uint32_t id;
	X11ResourceKind kind;
	X11Target target;
	bool true_colour;
	ModelClient *owner;    /* NULL for the server's own */
	ModelResource *parent; /* NULL if none is known */
	GQueue children;
	GList owner_link, parent_link;
};

struct X11Server {
	GHashTable *resources; /* by id */
	GHashTable *clients;   /* by number */
	GHashTable *by_base;   /* the clients that joined */
	GHashTable *atoms;
	uint32_t resource_mask, grabber;
	unsigned n_screens;
	X11Screen screens[X11_MAX_SCREENS];
};

static void *
lookup(GHashTable *table, uint32_t key)
{
	return g_hash_table_lookup(table, GUINT_TO_POINTER(key));
}

X11Server *
x11_server_new(void)
{
	X11Server *server = g_new0(X11Server, 1);

	server->resources = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	server->clients = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	server->by_base = g_hash_table_new(NULL, NULL);
	server->atoms = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return server;
}

void
x11_server_free(X11Server *server)
{
	if (!server)
		return;
	g_hash_table_unref(server->resources);
	g_hash_table_unref(server->clients);
	g_hash_table_unref(server->by_base);
	g_hash_table_unref(server->atoms);
	g_free(server);
}

static bool
is_window(const ModelResource *resource)
{
	return resource && resource->kind >= X11_RESOURCE_ROOT &&
	       resource->kind <= X11_RESOURCE_CHILD;
}

static void
set_parent(ModelResource *resource, ModelResource *parent)
{
	if (resource->parent)
		g_queue_unlink(&resource->parent->children, &resource->parent_link);
	resource->parent = parent;
	if (parent)
		g_queue_push_tail_link(&parent->children, &resource->parent_link);
}

/* Frees a tree from its leaves up. The server's own resources cannot be freed. */
static void
free_resource(X11Server *server, ModelResource *top)
{
	ModelResource *next = top && top->owner ? top : NULL;

	while (next) {
		ModelResource *leaf = next;

		while (leaf->children.head)
			leaf = leaf->children.head->data;
		next = leaf == top ? NULL : leaf->parent;
		set_parent(leaf, NULL);
		g_queue_unlink(&leaf->owner->resources, &leaf->owner_link);
		g_hash_table_remove(server->resources, GUINT_TO_POINTER(leaf->id));
	}
}

/* Replaces any client's resource with that id. NULL if there can be no such resource. */
static ModelResource *
add_resource(X11Server *server, ModelClient *owner, uint32_t id, X11ResourceKind kind)
{
	ModelResource *resource;

	free_resource(server, lookup(server->resources, id));
	if (!id || lookup(server->resources, id) ||
	    g_hash_table_size(server->resources) >= X11_MAX_RESOURCES)
		return NULL;
	resource = g_new(ModelResource, 1);
	*resource = (ModelResource){
		.id = id,
		.kind = kind,
		.owner = owner,
		.owner_link.data = resource,
		.parent_link.data = resource,
	};
	resource->target = is_window(resource) ? X11_TARGET_WINDOW : X11_TARGET_OFF_SCREEN;
	if (owner)
		g_queue_push_tail_link(&owner->resources, &resource->owner_link);
	g_hash_table_insert(server->resources, GUINT_TO_POINTER(id), resource);
	return resource;
}

static ModelClient *
get_client(X11Server *server, uint32_t number)
{
	ModelClient *client = lookup(server->clients, number);

	if (!client) {
		client = g_new0(ModelClient, 1);
		client->number = number;
		g_hash_table_insert(server->clients, GUINT_TO_POINTER(number), client);
	}
	return client;
}

static void
add_screen(X11Server *server, const X11Screen *screen)
{
	ModelResource *colormap;

	server->screens[server->n_screens++] = *screen;
	add_resource(server, NULL, screen->root, X11_RESOURCE_ROOT);
	colormap = add_resource(server, NULL, screen->default_colormap, X11_RESOURCE_COLORMAP);
	if (colormap)
		colormap->true_colour = screen->true_colour;
}

void
x11_server_join(X11Server *server, uint32_t number, uint32_t resource_base, uint32_t resource_mask,
                const X11Screen *screens, unsigned n_screens)
{
	const ModelClient *former = lookup(server->by_base, resource_base);
	ModelClient *client;

	/* A range of ids is given out again only when its client has gone. */
	if (former && former->number != number)
		x11_server_leave(server, former->number);
	client = get_client(server, number);
	if (resource_base && !client->resource_base) {
		client->resource_base = resource_base;
		server->resource_mask = resource_mask;
		g_hash_table_insert(server->by_base, GUINT_TO_POINTER(resource_base), client);
	}
	while (server->n_screens < MIN(n_screens, X11_MAX_SCREENS))
		add_screen(server, &screens[server->n_screens]);
}

void
x11_server_leave(X11Server *server, uint32_t number)
{
	ModelClient *client = lookup(server->clients, number);

	if (server->grabber == number)
		server->grabber = 0;
	if (!client)
		return;
	while (client->resources.head)
		free_resource(server, client->resources.head->data);
	g_hash_table_remove(server->by_base, GUINT_TO_POINTER(client->resource_base));
	g_hash_table_remove(server->clients, GUINT_TO_POINTER(number));
}

static void
place_window(ModelResource *window, ModelResource *parent)
{
	unsigned depth = 0;

	if (!is_window(parent))
		parent = NULL;
	for (const ModelResource *above = parent; above; above = above->parent) {
		if (above == window)
			return; /* a Match error */
		if (++depth == X11_MAX_WINDOW_DEPTH) {
			parent = NULL;
			break;
		}
	}
	window->kind = parent && parent->kind == X11_RESOURCE_ROOT ? X11_RESOURCE_TOP_LEVEL
	                                                           : X11_RESOURCE_CHILD;
	set_parent(window, parent);
}

static bool
is_true_colour_visual(const X11Server *server, uint32_t visual)
{
	for (unsigned i = 0; i < server->n_screens; i++)
		if (server->screens[i].root_visual == visual)
			return server->screens[i].true_colour;
	return false;
}

static void
create(X11Server *server, ModelClient *owner, X11ResourceKind kind, uint32_t id, uint32_t other)
{
	ModelResource *resource = add_resource(server, owner, id, kind);
	ModelResource *source = other == id ? NULL : lookup(server->resources, other);

	if (!resource)
		return;
	if (kind == X11_RESOURCE_CHILD)
		place_window(resource, source);
	else if (kind == X11_RESOURCE_COLORMAP)
		resource->true_colour =
			source ? source->true_colour : is_true_colour_visual(server, other);
	else if (is_window(source))
		set_parent(resource, source);
	if (kind != X11_RESOURCE_PICTURE && kind != X11_RESOURCE_GLX_WINDOW)
		return;
	if (is_window(source))
		resource->target = X11_TARGET_WINDOW;
	else if (!source)
		resource->target = X11_TARGET_UNKNOWN;
}

void
x11_server_add_window(X11Server *server, uint32_t id, uint32_t parent)
{
	create(server, get_client(server, EARLIER_CLIENT), X11_RESOURCE_CHILD, id, parent);
}

static void
destroy_children(X11Server *server, const ModelResource *window)
{
	for (GList *link = window ? window->children.head : NULL, *next; link; link = next) {
		next = link->next;
		if (is_window(link->data))
			free_resource(server, link->data);
	}
}

void
x11_server_request(X11Server *server, uint32_t client, const X11Meaning *meaning, uint32_t subject,
                   uint32_t other)
{
	ModelResource *window;

	switch (meaning->role) {
	case X11_ROLE_CREATE:
		create(server, get_client(server, client), meaning->creates, subject, other);
		break;
	case X11_ROLE_FREE:
		free_resource(server, lookup(server->resources, subject));
		break;
	case X11_ROLE_DESTROY_CHILDREN:
		destroy_children(server, lookup(server->resources, subject));
		break;
	case X11_ROLE_REPARENT:
		window = lookup(server->resources, subject);
		if (is_window(window) && x11_server_owner(server, subject) == client)
			place_window(window, lookup(server->resources, other));
		break;
	case X11_ROLE_GRAB_SERVER:
		server->grabber = server->grabber ?: client;
		break;
	case X11_ROLE_UNGRAB_SERVER:
		if (server->grabber == client)
			server->grabber = 0;
		break;
	default:
		break;
	}
}

void
x11_server_name_atom(X11Server *server, uint32_t atom, const char *name)
{
	if (g_strcmp0(x11_server_atom(server, atom), name) == 0)
		return;
	g_hash_table_remove(server->atoms, GUINT_TO_POINTER(atom));
	if (name && g_hash_table_size(server->atoms) < X11_MAX_ATOMS)
		g_hash_table_insert(server->atoms, GUINT_TO_POINTER(atom), g_strdup(name));
}

X11ResourceKind
x11_server_kind(const X11Server *server, uint32_t id)
{
	const ModelResource *resource = lookup(server->resources, id);

	return resource ? resource->kind : X11_RESOURCE_UNKNOWN;
}

X11Target
x11_server_target(const X11Server *server, uint32_t id, uint32_t *window)
{
	const ModelResource *resource = lookup(server->resources, id);
	X11Target target = resource ? resource->target : X11_TARGET_UNKNOWN;

	if (window && target == X11_TARGET_WINDOW)
		*window = is_window(resource) ? id : resource->parent->id;
	else if (window)
		*window = 0;
	return target;
}

uint32_t
x11_server_owner(const X11Server *server, uint32_t id)
{
	const ModelResource *resource = lookup(server->resources, id);
	const ModelClient *owner = resource ? resource->owner : NULL;

	if (!resource || (owner && owner->number == EARLIER_CLIENT))
		owner = lookup(server->by_base, id & ~server->resource_mask);
	return owner ? owner->number : 0;
}

bool
x11_server_is_true_colour(const X11Server *server, uint32_t colormap)
{
	const ModelResource *resource = lookup(server->resources, colormap);

	return resource && resource->true_colour;
}

const char *
x11_server_atom(const X11Server *server, uint32_t atom)
{
	const char *name = lookup(server->atoms, atom);

	return name ? name : x11_predefined_atom(atom);
}

unsigned
x11_server_n_clients(const X11Server *server)
{
	return g_hash_table_size(server->clients);
}

uint32_t
x11_server_grabber(const X11Server *server)
{
	return server->grabber;
}
