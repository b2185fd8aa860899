#include "cache/action_record.h"

#include "cache/cache.h"

/* It is stored as a list of strings: these, and then its lists. */
enum header {
	HEADER_CELL,
	HEADER_RUN_ID,
	HEADER_PRINTED,
	HEADER_HAS_TOOL,
	HEADER_DIGEST,
	HEADER_ARGUMENTS,
	HEADER_STRINGS,
};

char *action_record__save(const struct action_record *record, struct disk_cache *disk)
{
	g_autoptr(GPtrArray) strings = g_ptr_array_new();
	g_autoptr(GPtrArray) outputs = manifest__to_list(record->outputs);

	g_ptr_array_set_size(strings, HEADER_STRINGS);
	strings->pdata[HEADER_CELL] = record->cell;
	strings->pdata[HEADER_RUN_ID] = record->run_id;
	strings->pdata[HEADER_PRINTED] = record->printed;
	strings->pdata[HEADER_HAS_TOOL] = record->has_tool ? "tool" : "";
	strings->pdata[HEADER_DIGEST] = record->digest;
	strings->pdata[HEADER_ARGUMENTS] = record->arguments ?: "";
	strings__put_list(strings, record->inputs);
	strings__put_list(strings, outputs);
	strings__put_list(strings, record->entries);
	strings__put_list(strings, record->unused_folders);
	return disk_cache__add_strings(disk, CACHE_BLOBS, strings);
}

struct action_record *action_record__load(const struct disk_cache *disk, const char *name)
{
	g_autoptr(GPtrArray) strings = disk_cache__get_strings(disk, name);
	g_autoptr(GPtrArray) outputs = NULL;
	struct action_record *record;
	char **header, **next;

	if (!strings || strings->len < HEADER_STRINGS)
		return NULL;
	header = (char **)strings->pdata;
	next = header + HEADER_STRINGS;
	record = g_new(struct action_record, 1);
	record->name = g_strdup(name);
	record->cell = g_steal_pointer(&header[HEADER_CELL]);
	record->run_id = g_steal_pointer(&header[HEADER_RUN_ID]);
	record->printed = g_steal_pointer(&header[HEADER_PRINTED]);
	record->has_tool = *header[HEADER_HAS_TOOL];
	record->digest = g_steal_pointer(&header[HEADER_DIGEST]);
	record->arguments = g_steal_pointer(&header[HEADER_ARGUMENTS]);
	record->inputs = strings__take_list(&next);
	outputs = strings__take_list(&next);
	record->outputs = manifest__from_list(outputs);
	record->entries = strings__take_list(&next);
	record->unused_folders = strings__take_list(&next);
	return record;
}

void action_record__free(struct action_record *record)
{
	if (!record)
		return;
	g_free(record->name);
	g_free(record->cell);
	g_free(record->run_id);
	g_free(record->printed);
	g_free(record->digest);
	g_free(record->arguments);
	g_ptr_array_unref(record->inputs);
	g_tree_unref(record->outputs);
	g_ptr_array_unref(record->entries);
	g_ptr_array_unref(record->unused_folders);
	g_free(record);
}
