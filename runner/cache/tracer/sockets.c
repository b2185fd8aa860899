/*
 * A server that only its own action uses, such as Python's fork server, is part of that action. Any
 * other does work that the trace would give to the wrong action, so both it and its client must run
 * in every build.
 *
 * A client may try an address before its server is up, so the two are matched at the end.
 */
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "tracer.h"

#define NO_ADDRESS 0

struct endpoint {
	struct endpoint *next;
	unsigned int action;
	uint64_t address; /* a port, or the hash of a name; NO_ADDRESS if the kernel chooses it */
	ino_t socket;
};

static struct endpoint *servers, *clients;

/* 0 if @fd is not a socket, for which the call will fail. */
static ino_t find_socket(const struct caller *caller, int fd)
{
	struct stat st;
	char path[64];

	sprintf(path, "/proc/%d/fd/%d", caller->thread, fd);
	return !stat(path, &st) && S_ISSOCK(st.st_mode) ? st.st_ino : 0;
}

static struct endpoint *add_endpoint(struct endpoint **list, const struct caller *caller,
				     uint64_t address, ino_t socket)
{
	struct endpoint *endpoint = malloc(sizeof(*endpoint));

	if (!endpoint)
		abort();
	*endpoint = (struct endpoint){ *list, caller->action, address, socket };
	return *list = endpoint;
}

/* The server that the caller's action has on @socket, or NULL. */
static struct endpoint *find_server(const struct caller *caller, ino_t socket)
{
	struct endpoint *server = servers;

	while (server && (server->socket != socket || server->action != caller->action))
		server = server->next;
	return server;
}

/* The port on which the TCP @socket listens, or NO_ADDRESS. */
static uint64_t find_port(ino_t socket)
{
	static const char *const tables[] = { "/proc/net/tcp", "/proc/net/tcp6" };
	char line[512], port[8], inode[24];
	uint64_t found = NO_ADDRESS;

	for (size_t i = 0; i < sizeof(tables) / sizeof(*tables); i++) {
		FILE *table = fopen(tables[i], "re");

		while (table && fgets(line, sizeof(line), table)) {
			if (sscanf(line, "%*s %*[^:]:%7s %*s %*s %*s %*s %*s %*s %*s %23s", port,
				   inode) == 2 &&
			    strtoull(inode, NULL, 10) == socket)
				found = strtoull(port, NULL, 16);
		}
		if (table)
			fclose(table);
	}
	return found;
}

/* libc looks for nscd, syslog and the like, which do not run in a container. */
static bool is_absent_service(const char *path)
{
	struct stat st;

	return (is_within(path, "/run") || is_within(path, "/var") || !strcmp(path, "/dev/log")) &&
	       lstat(path, &st);
}

/* @name has @length bytes and then a NUL. Returns false if it does not matter. */
static bool read_unix_address(struct caller *caller, enum use use, const char *name, size_t length,
			      uint64_t *address)
{
	char path[PATH_MAX];

	if (!*name) { /* an abstract name, which may have more NULs */
		*address = length ? hash(HASH_START, name, length) : NO_ADDRESS;
		return true;
	}
	use_path(caller, use == USE_BIND ? USE_CREATE : USE_PROBE, AT_FDCWD, name);
	resolve_path(caller, name, path);
	*address = hash(HASH_START, path, strlen(path));
	return use == USE_BIND || !is_absent_service(path);
}

static void use_address(struct caller *caller, enum use use, const uint64_t *arguments)
{
	union {
		struct sockaddr_un local;
		struct sockaddr_in internet; /* IPv6 has its port in the same place */
		char terminated[sizeof(struct sockaddr_un) + 1];
	} given = { .terminated = "" };
	size_t size = (socklen_t)arguments[2], start = offsetof(struct sockaddr_un, sun_path);
	uint64_t address;

	size = read_memory(caller, arguments[1], &given,
			   size < sizeof(given.local) ? size : sizeof(given.local));
	if (size < start)
		return;
	switch (given.local.sun_family) {
	case AF_NETLINK: /* it leads to the kernel */
		return;
	case AF_UNIX:
		if (!read_unix_address(caller, use, given.terminated + start, size - start,
				       &address))
			return;
		break;
	case AF_INET:
	case AF_INET6:
		address = ntohs(given.internet.sin_port);
		break;
	default:
		emit(caller->action, EVENT_UNKNOWN, "used an unknown kind of socket");
		return;
	}
	add_endpoint(use == USE_BIND ? &servers : &clients, caller, address,
		     find_socket(caller, (int)arguments[0]));
}

/* A datagram needs no connect(), so the trace would not show where it goes. */
static void open_socket(const struct caller *caller, int family, int type)
{
	if (family != AF_NETLINK && (type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_DGRAM)
		emit(caller->action, EVENT_UNKNOWN, "opened a socket for datagrams");
}

static void serve_on(const struct caller *caller, enum use use, ino_t socket)
{
	struct endpoint *server = find_server(caller, socket);

	if (use == USE_LISTEN) {
		if (!server)
			add_endpoint(&servers, caller, NO_ADDRESS, socket);
		return;
	}
	/* Only now is a port that the kernel chose sure to be listed. */
	if (server && server->address == NO_ADDRESS)
		server->address = find_port(socket);
	if (!server || server->address == NO_ADDRESS)
		emit(caller->action, EVENT_UNKNOWN, "has a server whose clients cannot be told");
}

void use_socket(struct caller *caller, enum use use, const uint64_t *arguments)
{
	if (use == USE_SOCKET)
		open_socket(caller, (int)arguments[0], (int)arguments[1]);
	else if (use == USE_BIND || use == USE_CONNECT)
		use_address(caller, use, arguments);
	else if (find_socket(caller, (int)arguments[0]))
		serve_on(caller, use, find_socket(caller, (int)arguments[0]));
}

void check_sockets(void)
{
	for (const struct endpoint *client = clients; client; client = client->next) {
		bool served = false, foreign = false;

		for (const struct endpoint *server = servers; server; server = server->next) {
			if (server->address != client->address)
				continue;
			served = true;
			foreign |= server->action != client->action;
			if (server->action != client->action)
				emit(server->action, EVENT_UNKNOWN,
				     "has a server that works for another command");
		}
		if (!served || foreign)
			emit(client->action, EVENT_UNKNOWN, "calls a server that it did not start");
	}
}
