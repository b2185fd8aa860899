/*
 * Turns a path that a process is about to use into events. The tracer is notified before the kernel
 * runs the call, so it resolves the path itself to see what the call will find.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/stat.h>

#include "tracer.h"

#define LINKS_MAX 40
#define INTERPRETERS_MAX 5
#define CACHE_SLOTS 65536

/* Where a path leads. */
struct place {
	char path[PATH_MAX]; /* with no link in it; "" is the root */
	mode_t type; /* 0 if nothing is there */
	bool reachable; /* its folder exists */
};

/* Does this hold the state of the host, the process or the tracer, rather than files of a build? */
static bool is_untraced_path(const char *path)
{
	return is_within(path, "/proc") || is_within(path, "/sys") || is_within(path, TRACER_DIR) ||
	       (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
}

/*
 * Is this a file of the image? The image's id covers those, so a build that changes one cannot be
 * reused.
 */
static bool is_image_path(const char *path)
{
	return !*path || is_within(path, "/usr") || is_within(path, "/lib") ||
	       is_within(path, "/bin") || is_within(path, "/etc");
}

/* A compiler tries each header in a dozen folders, so what cannot change is remembered. */
static mode_t find_type(const char *path)
{
	static __thread struct {
		uint64_t sum;
		mode_t type;
	} cache[CACHE_SLOTS];
	uint64_t sum = hash(HASH_START, path, strlen(path));
	bool fixed = is_image_path(path) || is_within(path, TRACER_SOURCE);
	struct stat st;
	mode_t type;

	if (fixed && cache[sum % CACHE_SLOTS].sum == sum)
		return cache[sum % CACHE_SLOTS].type;
	if (!strcmp(path, "/tmp") || !strcmp(path, "/tmp/build") || !strcmp(path, TRACER_OUTPUT))
		return S_IFDIR; /* the way to a mount point */
	type = lstat(path, &st) ? 0 : st.st_mode & S_IFMT;
	if (fixed) {
		cache[sum % CACHE_SLOTS].sum = sum;
		cache[sum % CACHE_SLOTS].type = type;
	}
	return type;
}

static void emit_path(const struct caller *caller, enum event event, const char *path)
{
	if (!is_image_path(path) && !is_untraced_path(path))
		emit(caller->action, event, path);
}

/*
 * A program may go by a file's size or mode, so asking for those counts as reading it. make's own
 * lookups are left out, because make is run again whenever a file is added or removed.
 */
static void emit_stat(const struct caller *caller, const struct place *place)
{
	if (place->type && place->type != S_IFDIR)
		emit_path(caller, EVENT_READ, place->path);
	else if (caller->role != ROLE_MAKE)
		emit_path(caller, place->type ? EVENT_FOLDER : EVENT_ABSENT, place->path);
}

static void emit_open(const struct caller *caller, const struct place *place)
{
	emit_stat(caller, place);
	if (place->type == S_IFREG && is_within(place->path, TRACER_OUTPUT))
		emit(caller->action, EVENT_OPEN, place->path);
}

/* /proc/self is the caller, not the tracer. @target has PATH_MAX bytes. */
static bool read_link(const struct caller *caller, const char *path, char *target)
{
	ssize_t length;

	if (!strcmp(path, "/proc/self") || !strcmp(path, "/proc/thread-self"))
		return sprintf(target, "%d", caller->thread);
	length = readlink(path, target, PATH_MAX - 1);
	target[length > 0 ? length : 0] = '\0';
	return length > 0;
}

static void go_up(struct place *place)
{
	*(strrchr(place->path, '/') ?: place->path) = '\0';
}

static void climb(const struct caller *caller, struct place *place)
{
	emit_stat(caller, place);
	if (is_in_tool(caller->role))
		emit_path(caller, EVENT_CLIMB, place->path);
	go_up(place);
}

/*
 * Resolve @name from @place, and report each link on the way. Returns false if that is not
 * possible.
 */
static bool walk(const struct caller *caller, struct place *place, const char *name, bool follow,
		 int *links)
{
	if (*name == '/') {
		*place->path = '\0';
		place->type = S_IFDIR;
	}
	while (*(name += strspn(name, "/"))) {
		size_t length = strcspn(name, "/"), used = strlen(place->path);
		const char *part = name;
		char target[PATH_MAX];

		name += length;
		place->reachable = place->type == S_IFDIR;
		if (length <= 2 && !strncmp(part, "..", length)) {
			if (length == 2)
				climb(caller, place);
			place->type = place->reachable ? S_IFDIR : 0;
			continue;
		}
		if (used + length + 2 > PATH_MAX)
			return false;
		place->path[used] = '/';
		*(char *)mempcpy(place->path + used + 1, part, length) = '\0';
		place->type = place->reachable ? find_type(place->path) : 0;
		if (place->type != S_IFLNK || (!follow && !*name))
			continue;
		emit_stat(caller, place);
		place->type = 0;
		if (++*links > LINKS_MAX || !read_link(caller, place->path, target))
			continue;
		go_up(place);
		place->type = S_IFDIR;
		if (!walk(caller, place, target, true, links))
			return false;
	}
	return true;
}

static bool find_place(const struct caller *caller, int folder, const char *name, bool follow,
		       struct place *place)
{
	char link[64], start[PATH_MAX];
	int links = 0;

	*place->path = '\0';
	place->type = 0;
	place->reachable = false;
	if (*name != '/') {
		if (folder == AT_FDCWD)
			sprintf(link, "/proc/%d/cwd", caller->thread);
		else
			sprintf(link, "/proc/%d/fd/%d", caller->thread, folder);
		if (!read_link(caller, link, start))
			return errno == ENOENT; /* the call will fail, or its thread is gone */
		if (*start != '/') /* a pipe */
			return true;
		if (!walk(caller, place, start, false, &links))
			return false;
	}
	return walk(caller, place, name, follow, &links);
}

/* Python, for one, tries to write beside the modules that it reads. */
static bool is_writable(const struct place *place)
{
	struct place folder = *place;
	struct stat st;

	go_up(&folder);
	if (!access(*folder.path ? folder.path : "/", W_OK) || !access(place->path, W_OK))
		return true;
	return errno != EROFS && !lstat(place->path, &st) && st.st_uid == geteuid();
}

static bool would_change(enum use use, const struct place *place)
{
	if (use == USE_CHANGE || use == USE_REMOVE || use == USE_MOVE)
		return place->type;
	if (use == USE_CREATE || use == USE_HARD_LINK)
		return place->reachable && !place->type;
	return place->reachable;
}

static void emit_change(const struct caller *caller, enum use use, const struct place *place)
{
	enum event event = place->type ? EVENT_CHANGE : EVENT_CREATE;

	if (starts_with(place->path, "/proc/") && strstr(place->path, "/pipe:["))
		emit(caller->action, EVENT_UNCACHEABLE,
		     "opened a pipe, such as the log, by its path");
	if (!*place->path || is_untraced_path(place->path))
		return;
	if (!would_change(use, place) || !is_writable(place)) {
		emit_stat(caller, place);
		return;
	}
	if (is_image_path(place->path))
		emit(caller->action, EVENT_VOID, "changed a file of the image");
	if (place->type == S_IFDIR)
		emit_path(caller, EVENT_FOLDER, place->path);
	emit_path(caller, use == USE_REMOVE || use == USE_MOVE ? EVENT_REMOVE : event, place->path);
	if (use == USE_MOVE && place->type == S_IFDIR)
		emit(caller->action, EVENT_UNKNOWN, "moved a folder");
	/* A link in /dev/shm, which is how libc makes a semaphore, cannot be to the output. */
	if (use == USE_HARD_LINK && !is_within(place->path, "/dev/shm"))
		emit(caller->action, EVENT_UNCACHEABLE, "made a hard link");
}

/* Through such a file, or a library of the build, a tool could read its environment unseen. */
static bool exposes_environment(const char *path)
{
	const char *name = strrchr(path, '/') ?: "";

	if (is_within(path, "/proc"))
		return !strcmp(name, "/environ");
	if (!strstr(name, ".so") || is_untraced_path(path))
		return false;
	return strstr(name, "_ctypes") || strstr(name, "_cffi") || is_within(path, TRACER_SOURCE) ||
	       is_within(path, "/tmp");
}

/* The script's or program's interpreter, which the kernel opens with no call of the process's. */
static bool read_interpreter(const char *path, char *interpreter)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	union {
		char line[256];
		ElfW(Ehdr) elf;
	} head = { "" };
	ElfW(Phdr) segment;
	bool is_elf = read(fd, &head, sizeof(head) - 1) > 0 && !memcmp(&head, ELFMAG, SELFMAG);
	bool found = sscanf(head.line, "#! %255s", interpreter) == 1;

	for (size_t i = 0; is_elf && !found && i < head.elf.e_phnum; i++) {
		found = pread(fd, &segment, sizeof(segment),
			      (off_t)(head.elf.e_phoff + i * sizeof(segment))) > 0 &&
			segment.p_type == PT_INTERP &&
			pread(fd, interpreter, PATH_MAX - 1, (off_t)segment.p_offset) > 0;
	}
	close(fd);
	return found;
}

/* A program is read by the action that it begins, and so is each link to it. */
static bool emit_program(struct caller *caller, int folder, const char *name, struct place *place)
{
	char interpreter[PATH_MAX] = "";

	if (place->type != S_IFREG || access(place->path, X_OK)) {
		emit_stat(caller, place);
		return true;
	}
	start_program(caller, place->path);
	for (int depth = 0; depth < INTERPRETERS_MAX; depth++) {
		if (!find_place(caller, folder, name, true, place))
			return false;
		emit_open(caller, place);
		if (place->type != S_IFREG || is_image_path(place->path) ||
		    !read_interpreter(place->path, interpreter))
			break;
		folder = AT_FDCWD;
		name = interpreter;
	}
	return true;
}

void use_path(struct caller *caller, enum use use, int folder, const char *name)
{
	bool follow = use != USE_CREATE && use != USE_HARD_LINK && use != USE_MOVE &&
		      use != USE_REPLACE && use != USE_REMOVE;
	struct place place;

	/*
	 * make's stat() calls only compare times, which dm does not rely on. A descriptor's file
	 * was reported when it was opened.
	 */
	if ((caller->role == ROLE_MAKE && (use == USE_PROBE || use == USE_LIST)) ||
	    (use == USE_PROBE && !*name))
		return;
	if (!find_place(caller, folder, name, follow, &place) ||
	    (use == USE_EXECUTE && !emit_program(caller, folder, name, &place)))
		emit(caller->action, EVENT_UNKNOWN, "used a path that cannot be followed");
	else if (use == USE_PROBE)
		emit_stat(caller, &place);
	else if (use == USE_READ)
		emit_open(caller, &place);
	else if (use == USE_LIST)
		emit_path(caller, EVENT_LIST, place.path);
	else if (use != USE_EXECUTE)
		emit_change(caller, use, &place);
	if (use != USE_READ || !is_in_tool(caller->role) || !place.type)
		return;
	if (exposes_environment(place.path))
		emit(caller->action, EVENT_VARIABLE, EVERY_VARIABLE);
	if (starts_with(name, "/usr/"))
		emit(caller->action, EVENT_IMAGE_FOLDER, folder_of(name, place.path));
}

void resolve_path(const struct caller *caller, const char *name, char *path)
{
	struct place place;

	find_place(caller, AT_FDCWD, name, true, &place);
	stpcpy(path, place.path);
}
