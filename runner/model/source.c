#include "model/source.h"

char *source__headless(const struct source *source)
{
	return g_strndup(source->snapshot, strcspn(source->snapshot, "-"));
}

void source__clear(struct source *source)
{
	g_free(source->name);
	g_free(source->sha256);
	g_free(source->snapshot);
	g_free(source->head);
	g_free(source->version);
}

json_t *source__to_json(const struct source *source)
{
	/* A dry run may have none. */
	return json_pack("{ss ss ss ss? ss?}", "name", source->name ?: "", "sha256",
			 source->sha256 ?: "", "snapshot", source->snapshot ?: "", "head",
			 source->head, "version", source->version);
}

bool source__from_json(struct source *source, const json_t *json)
{
	source->name = json__line(json, "name");
	source->sha256 = json__line(json, "sha256");
	source->snapshot = json__line(json, "snapshot");
	source->head = json__line(json, "head");
	source->version = json__line(json, "version");
	return source->name && source->sha256 && source->snapshot;
}
