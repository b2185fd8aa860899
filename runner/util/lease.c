#include "util/lease.h"

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "util/file.h"
#include "util/interrupt.h"

#define RETRY_MICROSECONDS 100000

static bool bind_place(int fd, const char *pool, unsigned int number)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "dm/%s/%u", pool,
			      number);

	return !bind(fd, (struct sockaddr *)&address,
		     offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

struct lease *lease__try(const char *pool, unsigned int size, GError **error)
{
	struct lease lease = { .socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) };

	if (lease.socket < 0) {
		file__error("a socket for a lock", error);
		return NULL;
	}
	for (; lease.number < size; lease.number++) {
		if (bind_place(lease.socket, pool, lease.number))
			return g_memdup2(&lease, sizeof(lease));
		if (errno != EADDRINUSE) {
			file__error("a socket for a lock", error);
			break;
		}
	}
	close(lease.socket);
	return NULL;
}

struct lease *lease__wait(const char *pool, unsigned int size, GError **error)
{
	GError *problem = NULL;
	struct lease *lease;

	while (!(lease = lease__try(pool, size, &problem)) && !problem && !interrupted(&problem))
		g_usleep(RETRY_MICROSECONDS);
	if (problem)
		g_propagate_error(error, problem);
	return lease;
}

void lease__free(struct lease *lease)
{
	if (lease)
		close(lease->socket);
	g_free(lease);
}
