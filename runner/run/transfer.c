#include "run/transfer.h"

#include "cache/cache.h"
#include "cache/snapshot.h"

#define SENT_PREFIX "localhost/dm-sent/"

enum need_kind {
	NEED_SOURCE,
	NEED_IMAGE,
	NEED_KERNEL,
	NEED_ROOT,
};

static const char *const kind_names[] = { "source", "image", "kernel", "root" };

struct need {
	enum need_kind kind;
	const char *id;
	const char *name; /* an image's */
};

/* The folder in @cache that is sent for @need; NULL for an image. */
static char *folder_of(const char *cache, struct need need)
{
	switch (need.kind) {
	case NEED_SOURCE:
		return cache__source_dir(cache, need.id);
	case NEED_KERNEL:
		return cache__kernel_dir(cache, need.id);
	case NEED_ROOT:
		return cache__root_dir(cache, need.id);
	default:
		return NULL;
	}
}

/* A snapshot is hashed each time: nothing else would show that a power cut has damaged it. */
static bool has(const struct worker *worker, struct need need)
{
	g_autofree char *found = NULL;

	switch (need.kind) {
	case NEED_SOURCE:
		return snapshot__is_whole(worker->cache, need.id);
	case NEED_IMAGE:
		found = process__ask(STRV(worker->engine->program, "image", "inspect",
					  "--format={{.Id}}", need.id),
				     worker->engine->timeout, NULL);
		return found;
	case NEED_KERNEL:
	case NEED_ROOT:
		found = folder_of(worker->cache, need);
		cache__touch(found);
		return g_file_test(found, G_FILE_TEST_IS_DIR);
	}
	g_assert_not_reached();
}

/* It gets a tag, so that it is not pruned; but none that the host's own images may have. */
static bool load_image(const struct worker *worker, struct need need, const char *archive,
		       GError **error)
{
	g_autofree char *tag = g_strconcat(SENT_PREFIX, need.name, NULL);
	g_autofree char *loaded =
		process__ask(STRV(worker->engine->program, "load", "--input", archive),
			     worker->engine->start_timeout, error);
	g_autofree char *tagged =
		loaded ? engine__ask(worker->engine, STRV("tag", need.id, tag), error) : NULL;

	return tagged;
}

static bool obtain(struct wire *wire, const struct worker *worker, struct need need, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(worker->cache, error);
	g_autofree char *archive = g_build_filename(scratch ?: "", "archive", NULL);
	g_autofree char *dir = g_build_filename(scratch ?: "", "files", NULL);
	g_autofree char *final = folder_of(worker->cache, need);
	g_autoptr(json_t) answer = NULL;

	if (!scratch)
		return false;
	if (wire__send(wire, json_pack("{ss ss}", "need", kind_names[need.kind], "id", need.id),
		       NULL))
		answer = wire__receive(wire);
	if (!answer || !wire__receive_file(wire, answer, archive, error))
		return !*error &&
		       bad_machine(error, "the %s did not arrive", kind_names[need.kind]);
	if (need.kind == NEED_IMAGE)
		return load_image(worker, need, archive, error);
	if (!file__make_dir(dir, error) || !unpack(archive, dir, error))
		return false;
	if (need.kind == NEED_SOURCE)
		return snapshot__adopt(dir, worker->cache, need.id, error);
	return cache__publish(dir, final, error);
}

static bool ensure(struct wire *wire, const struct worker *worker, struct need need, GError **error)
{
	g_autofree char *locks = g_build_filename(worker->cache, SCRATCH_FOLDER, NULL);
	g_autoptr(file_lock) turn G_GNUC_UNUSED = NULL;

	if (!need.id || has(worker, need))
		return true;
	if (!file__make_dir(locks, error))
		return false;
	turn = file__lock(locks);
	return has(worker, need) || obtain(wire, worker, need, error);
}

bool transfer__request(struct wire *wire, const struct worker *worker, const struct plan *plan,
		       GError **error)
{
	if (!ensure(wire, worker, (struct need){ .kind = NEED_SOURCE, .id = plan->source.snapshot },
		    error))
		return false;
	for_each(const struct image, image, plan->images) {
		if (!ensure(wire, worker,
			    (struct need){
				    .kind = NEED_IMAGE, .id = image->id, .name = image->name },
			    error))
			return false;
	}
	for_each(const struct cell, cell, plan->cells) {
		if (!ensure(wire, worker,
			    (struct need){ .kind = NEED_KERNEL, .id = cell->kernel_id }, error) ||
		    !ensure(wire, worker, (struct need){ .kind = NEED_ROOT, .id = cell->root_id },
			    error))
			return false;
	}
	return true;
}

static bool pack(const struct worker *own, const char *kind, const char *id, const char *archive,
		 GError **error)
{
	g_autofree char *dir = NULL;
	g_autofree char *said = NULL;

	for (enum need_kind each = 0; each <= NEED_ROOT; each++) {
		if (!strcmp(kind, kind_names[each]))
			dir = folder_of(own->cache, (struct need){ .kind = each, .id = id });
	}
	said = process__ask(dir ? STRV("tar", "-C", dir, "-cf", archive, ".") :
				  STRV(own->engine->program, "save", "--output", archive, id),
			    own->engine->start_timeout, error);
	return said;
}

bool transfer__send(struct wire *wire, const struct worker *own, const json_t *need, GError **error)
{
	const char *id = json__string(need, "id") ?: "";
	g_autoptr(scratch_dir) scratch = scratch_dir__new(own->cache, error);
	g_autofree char *archive = g_build_filename(scratch ?: "", "archive", NULL);

	if (!scratch)
		return false;
	if (!g_regex_match_simple("^[0-9a-f][0-9a-f-]{63,}\\z", id, G_REGEX_RAW, 0))
		return bad_machine(error, "its worker asked for what has no id");
	return pack(own, json__string(need, "need"), id, archive, error) &&
	       wire__send(wire, json_pack("{ss}", "id", id), archive);
}
