#include "cache/build_store.h"

#include "cache/cache.h"

static const struct field fields[] = {
	FIELD(build_info, image_id, "image", FIELD_REQUIRED),
	FIELD(build_info, snapshot, "snapshot", FIELD_REQUIRED),
	FIELD(build_info, origin, "origin", 0),
	FIELD(build_info, result, "result", 0),
	FIELD(build_info, binary, "binary", 0),
	FIELD(build_info, uid, "uid", 0),
	FIELD(build_info, gid, "gid", 0),
	FIELD(build_info, output, "output", 0),
	FIELD(build_info, entries, "entries", 0),
	FIELD(build_info, build_key, "build_key", 0),
	FIELD(build_info, source, "source", 0),
	FIELD(build_info, commands, "commands", 0),
	FIELD(build_info, make, "make", 0),
	FIELD(build_info, races, "races", FIELD_RAW),
	{},
};

bool build_info__read(struct build_info *info, const char *path)
{
	g_autoptr(json_t) json = json__load(path, NULL);

	if (fields__read(fields, info, json))
		return true;
	build_info__clear(info);
	return false;
}

bool build_info__write(const struct build_info *info, const char *path)
{
	g_autoptr(json_t) json = fields__to_json(fields, info);
	g_autofree char *dir = g_path_get_dirname(path);

	return file__make_dir(dir, NULL) && json__save(json, path, NULL);
}

void build_info__clear(struct build_info *info)
{
	fields__clear(fields, info);
}

char *build_store__path(const char *cache, const char *name, enum kept_build which)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);
	g_autofree char *key = digest__of(STRV(lower, which == BUILD_GOOD ? "good" : "latest"));

	return g_build_filename(cache, CACHE_BUILDS, key, NULL);
}

bool build_store__read(struct build_info *info, const struct disk_cache *disk, const char *name,
		       enum kept_build which)
{
	for_each_string(cache, STRV(disk->dir, disk->trusted)) {
		g_autofree char *path = build_store__path(cache, name, which);

		if (build_info__read(info, path))
			return true;
	}
	return false;
}

/* No result depends on this. */
void build_store__write(const struct build_info *info, const struct disk_cache *disk,
			const char *name, enum kept_build which)
{
	g_autofree char *path = build_store__path(disk->dir, name, which);

	if (build_info__write(info, path))
		cache__touch(path);
	else
		unlink(path);
}

bool build_store__restore(const struct build_info *info, const struct disk_cache *disk,
			  const char *dir)
{
	g_autoptr(GTree) manifest = manifest__load(disk, info->output);
	g_autoptr(folder_t) folder = NULL;

	if (!manifest || !file__make_dir(dir, NULL) ||
	    (!geteuid() && chown(dir, info->uid, info->gid)))
		return false;
	folder = folder__open(dir);
	return folder__restore(folder, disk, manifest, NULL);
}
