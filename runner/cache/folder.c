#include "cache/folder.h"

#include "cache/cache.h"

struct folder {
	char *dir;
	int fd;
	GHashTable *known; /* the regular files that have been read or written, by path */
};

struct known_file {
	struct stat st;
	char state[];
};

/* A path's last name, and the descriptor of the folder that has it. */
struct location {
	int parent;
	bool borrowed; /* that is the top folder's own */
	const char *name;
};

static void location__clear(struct location *location)
{
	if (!location->borrowed)
		close(location->parent);
}

typedef struct location location_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(location_t, location__clear)

static mode_t state__mode(const char *state)
{
	return g_ascii_strtoull(state, NULL, 8);
}

bool state__is_folder(const char *state)
{
	return S_ISDIR(state__mode(state));
}

bool state__is_link(const char *state)
{
	return S_ISLNK(state__mode(state));
}

const char *state__blob(const char *state)
{
	return S_ISREG(state__mode(state)) ? strchr(state, ' ') + 1 : NULL;
}

struct folder *folder__open(const char *dir)
{
	struct folder *folder = g_new(struct folder, 1);

	*folder = (struct folder){
		.dir = g_strdup(dir),
		.fd = open(dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
		.known = string_table__new(g_free),
	};
	return folder;
}

void folder__close(struct folder *folder)
{
	if (!folder)
		return;
	if (folder->fd >= 0)
		close(folder->fd);
	g_hash_table_unref(folder->known);
	g_free(folder->dir);
	g_free(folder);
}

/* If a name on the way is not a folder, this is the location of that name. */
static struct location locate(const struct folder *folder, const char *path)
{
	struct location location = { folder->fd, true, path + (*path == '/') };

	if (!*location.name)
		location.name = ".";
	for (const char *slash; (slash = strchr(location.name, '/')); location.name = slash + 1) {
		g_autofree char *name = g_strndup(location.name, slash - location.name);
		int next = openat(location.parent, name,
				  O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		if (next < 0)
			break;
		location__clear(&location);
		location.parent = next;
		location.borrowed = false;
	}
	return location;
}

static bool location__is_reached(const struct location *location)
{
	return !strchr(location->name, '/');
}

int folder__open_file(const struct folder *folder, const char *path, int flags)
{
	g_auto(location_t) location = locate(folder, path);

	if (!location__is_reached(&location))
		return -1;
	return openat(location.parent, location.name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
		      0600);
}

GBytes *folder__read(const struct folder *folder, const char *path)
{
	g_autoptr(FILE) file = fdopen(folder__open_file(folder, path, O_RDONLY), "r");
	g_autofree char *contents = NULL;
	struct stat st;

	if (!file || fstat(fileno(file), &st) || !S_ISREG(st.st_mode) ||
	    st.st_size > CACHE_ENTRY_BYTES_MAX)
		return NULL;
	contents = g_malloc(st.st_size + 1);
	if (fread(contents, 1, st.st_size + 1, file) != (size_t)st.st_size)
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&contents), st.st_size);
}

static void remember(struct folder *folder, const char *path, const struct stat *st,
		     const char *state)
{
	struct known_file *known = g_malloc(sizeof(*known) + strlen(state) + 1);

	known->st = *st;
	g_stpcpy(known->state, state);
	g_hash_table_insert(folder->known, g_strdup(path), known);
}

void folder__forget(struct folder *folder, const char *path)
{
	g_hash_table_remove(folder->known, path);
}

static char *state_of_file(struct folder *folder, const char *path, const struct stat *st,
			   struct disk_cache *disk)
{
	const struct known_file *known = g_hash_table_lookup(folder->known, path);
	g_autoptr(GBytes) contents = NULL;
	g_autofree char *blob = NULL;
	char *state;

	if (known && known->st.st_ino == st->st_ino && known->st.st_size == st->st_size &&
	    known->st.st_mode == st->st_mode &&
	    !memcmp(&known->st.st_ctim, &st->st_ctim, sizeof(st->st_ctim)) &&
	    (!disk || disk_cache__touch(disk, state__blob(known->state))))
		return g_strdup(known->state);
	contents = folder__read(folder, path);
	blob = contents ? disk_cache__name(CACHE_BLOBS, contents) : NULL;
	if (!blob || (disk && !disk_cache__put(disk, blob, contents)))
		return NULL;
	state = g_strdup_printf("%o %s", st->st_mode & (S_IFMT | 0777), blob);
	remember(folder, path, st, state);
	return state;
}

char *folder__state(struct folder *folder, const char *path, struct disk_cache *disk)
{
	g_auto(location_t) location = locate(folder, path);
	g_autofree char *name = g_strndup(location.name, strcspn(location.name, "/"));
	char target[PATH_MAX];
	struct stat st;
	ssize_t length;

	if (fstatat(location.parent, name, &st, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? g_strdup(ABSENT) : NULL;
	if (!location__is_reached(&location))
		return S_ISREG(st.st_mode) ? g_strdup(ABSENT) : NULL;
	if (S_ISREG(st.st_mode))
		return state_of_file(folder, path, &st, disk);
	if (S_ISDIR(st.st_mode)) /* its owner must be able to fill it again */
		return g_strdup_printf("%o ", (st.st_mode & (S_IFMT | 0777)) | S_IRWXU);
	length = readlinkat(location.parent, name, target, sizeof(target));
	return length > 0 ? g_strdup_printf("%o %.*s", S_IFLNK, (int)length, target) : NULL;
}

GPtrArray *folder__list(const struct folder *folder, const char *path)
{
	DIR *dir = fdopendir(folder__open_file(folder, path, O_RDONLY | O_DIRECTORY));
	GPtrArray *names = strings__new(NULL);

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		strings__printf(names, "%c%s", 'a' + entry->d_type, entry->d_name);
	if (dir)
		closedir(dir);
	strings__sort(names);
	return names;
}

/* A file that exists is filled in place, because a tool may have it open as its stdout. */
static bool write_file(struct folder *folder, const char *path, const char *state, GBytes *contents,
		       const struct stat *owner)
{
	g_autoptr(FILE) file =
		fdopen(folder__open_file(folder, path, O_WRONLY | O_CREAT | O_TRUNC), "w");
	gsize size;
	const void *bytes = g_bytes_get_data(contents, &size);
	struct stat st;

	if (!file || fwrite(bytes ?: "", 1, size, file) != size || fflush(file) ||
	    (!geteuid() && fchown(fileno(file), owner->st_uid, owner->st_gid)) ||
	    fchmod(fileno(file), state__mode(state) & 0777) || fstat(fileno(file), &st))
		return false;
	remember(folder, path, &st, state);
	return true;
}

bool folder__write(struct folder *folder, const char *path, const char *state, GBytes *contents)
{
	g_auto(location_t) location = locate(folder, path);
	struct stat owner;

	if (!location__is_reached(&location) || fstat(folder->fd, &owner))
		return false;
	if (contents)
		return write_file(folder, path, state, contents, &owner);
	if (state__is_link(state)) {
		if (symlinkat(strchr(state, ' ') + 1, location.parent, location.name))
			return false;
	} else if ((mkdirat(location.parent, location.name, 0700) && errno != EEXIST) ||
		   fchmodat(location.parent, location.name, state__mode(state) & 0777,
			    AT_SYMLINK_NOFOLLOW)) {
		return false;
	}
	return geteuid() || !fchownat(location.parent, location.name, owner.st_uid, owner.st_gid,
				      AT_SYMLINK_NOFOLLOW);
}

bool folder__write_text(struct folder *folder, const char *path, const char *text)
{
	g_autoptr(GBytes) contents = g_bytes_new_static(text, strlen(text));

	return folder__write(folder, path, "100644 ", contents);
}

bool folder__make_fifo(const struct folder *folder, const char *name)
{
	return !mkfifoat(folder->fd, name, 0600) &&
	       !fchmodat(folder->fd, name, 0666, AT_SYMLINK_NOFOLLOW);
}

void folder__remove(const struct folder *folder, const char *name)
{
	unlinkat(folder->fd, name, 0);
}

GTree *manifest__new(void)
{
	return string_tree__new(g_free);
}

GTree *folder__manifest(struct folder *folder, struct disk_cache *disk, bool *whole)
{
	g_autoptr(GTree) listing = listing__new(folder->dir);
	GTree *manifest = manifest__new();

	*whole = folder->fd >= 0;
	for_each_listed(node, listing) {
		char *state = folder__state(folder, g_tree_node_key(node), disk);

		if (state && *state) {
			g_tree_insert(manifest, g_strdup(g_tree_node_key(node)), state);
		} else {
			*whole = false;
			g_free(state);
		}
	}
	return manifest;
}

bool folder__restore(struct folder *folder, const struct disk_cache *disk, GTree *manifest,
		     GHashTable *left_out)
{
	for_each_listed(node, manifest) {
		const char *path = g_tree_node_key(node), *state = g_tree_node_value(node);
		g_autoptr(GBytes) contents = NULL;

		if (left_out && g_hash_table_contains(left_out, path))
			continue;
		if (state__blob(state) && disk_cache__touch(disk, state__blob(state)))
			contents = disk_cache__get(disk, state__blob(state));
		if ((state__blob(state) && !contents) ||
		    !folder__write(folder, path, state, contents))
			return false;
	}
	return true;
}

GPtrArray *manifest__to_list(GTree *manifest)
{
	GPtrArray *strings = g_ptr_array_new();

	for_each_listed(node, manifest) {
		g_ptr_array_add(strings, g_tree_node_key(node));
		g_ptr_array_add(strings, g_tree_node_value(node));
	}
	return strings;
}

GTree *manifest__from_list(const GPtrArray *strings)
{
	GTree *manifest = manifest__new();

	for (unsigned int i = 0; i + 1 < strings->len; i += 2)
		g_tree_insert(manifest, g_strdup(strings->pdata[i]),
			      g_strdup(strings->pdata[i + 1]));
	return manifest;
}

char *manifest__save(GTree *manifest, struct disk_cache *disk, const char *folder)
{
	g_autoptr(GPtrArray) strings = manifest__to_list(manifest);

	return disk_cache__add_strings(disk, folder, strings);
}

GTree *manifest__load(const struct disk_cache *disk, const char *name)
{
	g_autoptr(GPtrArray) strings = disk_cache__get_strings(disk, name);

	return strings ? manifest__from_list(strings) : NULL;
}
