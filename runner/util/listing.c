#include "util/listing.h"

#include "util/file.h"
#include "util/strings.h"

static void add_children(GTree *listing, const char *dir, const char *below)
{
	g_autofree char *path = g_strconcat(dir, below, NULL);
	g_auto(GStrv) children = file__list(path);

	for_each_string(child, children) {
		g_autofree char *full = g_strconcat(path, "/", child, NULL);
		struct stat st;

		if (lstat(full, &st))
			continue;
		g_tree_insert(listing, g_strdup(full + strlen(dir)), g_memdup2(&st, sizeof(st)));
		if (S_ISDIR(st.st_mode))
			add_children(listing, dir, full + strlen(dir));
	}
}

GTree *listing__new(const char *dir)
{
	GTree *listing = string_tree__new(g_free);

	add_children(listing, dir, "");
	return listing;
}

struct stamp {
	gint64 mode, size, seconds, nanoseconds;
};

/* A folder's size and time change with what passes through it. */
static struct stamp stamp(const struct stat *st)
{
	if (S_ISDIR(st->st_mode))
		return (struct stamp){ .mode = st->st_mode };
	return (struct stamp){
		.mode = st->st_mode,
		.size = st->st_size,
		.seconds = st->st_mtim.tv_sec,
		.nanoseconds = st->st_mtim.tv_nsec,
	};
}

char *listing__stamp(const char *dir)
{
	g_autoptr(digest_t) sum = digest__new();
	g_autoptr(GTree) listing = listing__new(dir);

	for_each_listed(node, listing) {
		struct stamp own = stamp(g_tree_node_value(node));

		digest__text(sum, g_tree_node_key(node));
		digest__bytes(sum, &own, sizeof(own));
	}
	return digest__finish(sum);
}

void listing__digest(struct digest *sum, const char *path)
{
	g_autoptr(GTree) listing = listing__new(path);

	if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
		digest__contents(sum, path, NULL);
	for_each_listed(node, listing) {
		const struct stat *st = g_tree_node_value(node);
		g_autofree char *full = g_strconcat(path, g_tree_node_key(node), NULL);
		g_autofree char *target = g_file_read_link(full, NULL);

		digest__text(sum, g_tree_node_key(node));
		digest__bytes(sum, &st->st_mode, sizeof(st->st_mode));
		if (!S_ISREG(st->st_mode) || !digest__contents(sum, full, NULL))
			digest__text(sum, target ?: "");
	}
}

static bool same_target(const char *left, const char *right)
{
	g_autofree char *a = g_file_read_link(left, NULL);
	g_autofree char *b = g_file_read_link(right, NULL);

	return !g_strcmp0(a, b);
}

bool listing__same_contents(const char *left, const char *right)
{
	g_autoptr(GTree) lefts = listing__new(left);
	g_autoptr(GTree) rights = listing__new(right);

	for_each_listed(node, lefts) {
		const char *path = g_tree_node_key(node);
		const struct stat *a = g_tree_node_value(node), *b = g_tree_lookup(rights, path);
		g_autofree char *left_path = g_strconcat(left, path, NULL);
		g_autofree char *right_path = g_strconcat(right, path, NULL);

		if (!b || (a->st_mode ^ b->st_mode) & (S_IFMT | 0777) ||
		    (S_ISREG(a->st_mode) && !file__same_contents(left_path, right_path)) ||
		    (S_ISLNK(a->st_mode) && !same_target(left_path, right_path)))
			return false;
	}
	return g_tree_nnodes(lefts) == g_tree_nnodes(rights);
}

guint64 listing__bytes(const char *path)
{
	g_autoptr(GTree) listing = listing__new(path);
	struct stat top;
	guint64 blocks = lstat(path, &top) ? 0 : top.st_blocks;

	for_each_listed(node, listing)
		blocks += ((const struct stat *)g_tree_node_value(node))->st_blocks;
	return blocks * S_BLKSIZE;
}
