#include "cache/build_store.h"

#include "cache/cache.h"
#include "util/process.h"

#define NOTES_FILE "build.json"

bool build_info__read(struct build_info *info, const char *dir)
{
	g_autofree char *path = g_build_filename(dir, NOTES_FILE, NULL);
	g_autoptr(json_t) json = json__load(path, NULL);

	*info = (struct build_info){
		.image_id = g_strdup(json__string(json, "image")),
		.snapshot = g_strdup(json__string(json, "snapshot")),
		.build_key = g_strdup(json__string(json, "recipe")),
		.result = g_strdup(json__string(json, "result")),
		.dm_digest = g_strdup(json__string(json, "dm")),
		.cell = g_strdup(json__string(json, "cell")),
		.share_key = g_strdup(json__string(json, "share")),
		.toolchain = g_strdup(json__string(json, "toolchain")),
		.arguments = json_integer_value(json_object_get(json, "arguments")),
		.stamp = g_strdup(json__string(json, "stamp")),
		.origin = g_strdup(json__string(json, "origin")),
		.command = g_strdup(json__string(json, "command")),
		.record = json_incref(json_object_get(json, "record")),
		.bytes = json_integer_value(json_object_get(json, "bytes")),
	};
	return info->image_id && info->snapshot;
}

bool build_info__write(const struct build_info *info, const char *dir)
{
	g_autofree char *path = g_build_filename(dir, NOTES_FILE, NULL);
	g_autoptr(json_t) json = json_pack(
		"{ss ss ss* ss* ss* ss* ss* ss* sO* sI ss* ss* ss* si}", "image", info->image_id,
		"snapshot", info->snapshot, "recipe", info->build_key, "result", info->result, "dm",
		info->dm_digest, "stamp", info->stamp, "origin", info->origin, "command",
		info->command, "record", info->record, "bytes", (json_int_t)info->bytes, "cell",
		info->cell, "share", info->share_key, "toolchain", info->toolchain, "arguments",
		info->arguments);

	return json__save(json, path, NULL);
}

void build_info__clear(struct build_info *info)
{
	g_free(info->image_id);
	g_free(info->snapshot);
	g_free(info->build_key);
	g_free(info->result);
	g_free(info->dm_digest);
	g_free(info->cell);
	g_free(info->share_key);
	g_free(info->toolchain);
	g_free(info->stamp);
	g_free(info->origin);
	g_free(info->command);
	json_decref(info->record);
}

char *build_store__dir(const char *cache, const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);
	g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, lower, -1);

	return g_build_filename(cache, CACHE_BUILDS, key, NULL);
}

bool build_store__take(const char *cache, const char *name, const char *dir, bool copy)
{
	g_autofree char *kept = build_store__dir(cache, name);
	g_autofree char *said = NULL;

	if (!copy)
		return !rename(kept, dir);
	said = process__output(STRV("cp", "-a", "--reflink=auto", "--", kept, dir), NULL);
	return said;
}

void build_store__keep(const char *cache, const char *name, const char *dir)
{
	g_autofree char *kept = build_store__dir(cache, name);
	g_autofree char *parent = g_path_get_dirname(kept);

	/* The parent is private: a build may have left a set-uid program. */
	if (g_mkdir_with_parents(parent, 0700))
		return;
	cache__touch(dir);
	rename(dir, kept);
}
