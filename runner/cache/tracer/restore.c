/* Copies an action's files from the old build or the donor. The tracer sees this as the action's
 * own work. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer.h"

#define BLOCK 65536

char *read_whole(const char *path, char **end)
{
	int fd = (int)syscall(SYS_openat, AT_UNTRACED, path, O_RDONLY);
	char block[BLOCK], *bytes = NULL;
	size_t size = 0;
	FILE *out = fd < 0 ? NULL : open_memstream(&bytes, &size);
	ssize_t got = -1;

	while (out && (got = read(fd, block, sizeof(block))) > 0)
		fwrite(block, 1, got, out);
	if (fd >= 0)
		close(fd);
	if (!out || fclose(out) || got < 0) {
		free(bytes);
		return NULL;
	}
	*end = bytes + size;
	return bytes;
}

static bool is_same(int old, const struct stat *old_st, const char *path)
{
	int new = open(path, O_RDONLY | O_NONBLOCK);
	static char left[BLOCK], right[BLOCK];
	struct stat st;
	bool same =
		!fstat(new, &st) && st.st_mode == old_st->st_mode && st.st_size == old_st->st_size;
	ssize_t got = -1;

	while (same && (got = read(old, left, BLOCK)) > 0)
		same = read(new, right, BLOCK) == got && !memcmp(left, right, got);
	close(new);
	return same && !got;
}

/* The order counts too, for a program may go by it. */
static bool has_same_names(const char *old_path, const char *path)
{
	DIR *old = opendir(old_path), *new = opendir(path);
	const struct dirent *left = NULL, *right = NULL;
	bool same = old && new;

	while (same) {
		left = readdir(old);
		right = readdir(new);
		if (!left || !right)
			break;
		same = left->d_type == right->d_type && !strcmp(left->d_name, right->d_name);
	}
	if (old)
		closedir(old);
	if (new)
		closedir(new);
	return same && !left && !right;
}

/* It fails if the folder is missing, as the action itself might. */
static bool copy(int old, const struct stat *old_st, const char *path)
{
	int new = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	ssize_t sent;

	if (new < 0)
		return false;
	while ((sent = sendfile(new, old, NULL, INT_MAX)) > 0)
		continue;
	sent |= fchmod(new, old_st->st_mode & 07777);
	if (!close(new) && !sent)
		return true;
	unlink(path);
	return false;
}

static bool take(const char *folder, const char *item)
{
	char from[PATH_MAX], to[PATH_MAX];
	struct stat st;
	bool done;
	int old;

	if (*item == OFFER_PRINT)
		return write(STDOUT_FILENO, item + 1, strlen(item + 1)) ==
		       (ssize_t)strlen(item + 1);
	if (*item == OFFER_COMMAND || *item == OFFER_SCRIPT)
		return true;
	snprintf(from, sizeof(from), "%s%s", folder, item + 1);
	snprintf(to, sizeof(to), TRACER_OUTPUT "%s", item + 1);
	if (*item == OFFER_ABSENT || *item == OFFER_PRESENT)
		return !access(to, F_OK) == (*item == OFFER_PRESENT);
	if (*item == OFFER_FOLDER)
		return !mkdir(to, 0777) || errno == EEXIST;
	old = open(from, O_RDONLY | O_NONBLOCK);
	done = !fstat(old, &st);
	if (done && S_ISDIR(st.st_mode))
		done = *item == OFFER_INPUT && has_same_names(from, to);
	else
		done = done && S_ISREG(st.st_mode) &&
		       (*item == OFFER_INPUT ? is_same : copy)(old, &st, to);
	close(old);
	return done;
}

bool take_offer(const char *from, const char *offer, const char *end)
{
	const char *item = offer;
	char path[PATH_MAX];

	while (item < end && take(from, item))
		item += strlen(item) + 1;
	for (const char *taken = offer; item < end && taken < item; taken += strlen(taken) + 1) {
		snprintf(path, sizeof(path), TRACER_OUTPUT "%s", taken + 1);
		if (*taken == OFFER_FILE)
			unlink(path);
	}
	return item >= end;
}

bool restore(const char *key)
{
	char path[PATH_MAX], *offer, *end;
	bool taken;

	snprintf(path, sizeof(path), TRACER_DIR "/" OFFER_PREFIX "%s", key);
	offer = read_whole(path, &end);
	taken = offer && take_offer(TRACER_OLD_OUTPUT, offer, end);
	free(offer);
	return taken;
}
