#include "profiler/known.h"

#include "plan/condition.h"
#include "profiler/perf.h"

static void exception__free(void *data)
{
	struct exception *exception = data;

	g_strfreev(exception->tests);
	g_clear_pointer(&exception->says, g_regex_unref);
	g_clear_pointer(&exception->then, g_regex_unref);
	g_free(exception->reason);
	g_free(exception);
}

/* The patterns at @key, as one that matches from a line's start to the end of a line. */
static GRegex *read_patterns(const json_t *entry, const char *key)
{
	g_auto(GStrv) patterns = json__to_strv(json_object_get(entry, key));
	g_autofree char *any = patterns ? g_strjoinv("|", patterns) : NULL;
	g_autofree char *lines = any ? g_strdup_printf("^(?:%s).*$", any) : NULL;

	return lines ? g_regex_new(lines, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL) : NULL;
}

static void add_exception(struct known *known, const json_t *entry, const struct needs *needs)
{
	g_auto(GStrv) names = json__to_strv(json_object_get(entry, "needs"));
	need_set missing = needs__missing(needs, need_set__from_names(const_strv(names)));
	struct exception *exception;

	if (names && !missing)
		return;
	exception = g_new(struct exception, 1);
	*exception = (struct exception){
		.tests = json__to_strv(json_object_get(entry, "test")),
		.needs = missing,
		.says = read_patterns(entry, "says"),
		.then = read_patterns(entry, "then"),
		.not_run = json__flag(entry, "not_run"),
		.crashes = json__flag(entry, "crashes"),
		.skips = json__flag(entry, "skips"),
		.reason = json__line(entry, "reason"),
	};
	g_ptr_array_add(known->exceptions, exception);
}

bool known__load(struct known *known, const struct job *job, const struct needs *needs,
		 GError **error)
{
	g_autofree char *path = self__shipped(KNOWN_FILE);
	g_autoptr(json_t) json = json__load(path, error);
	json_t *entries = json_object_get(json, "exceptions");

	known->exceptions = g_ptr_array_new_with_free_func(exception__free);
	known->other_names = json_incref(json_object_get(json, "other_names"));
	for_each_json(entry, entries) {
		if (conditions__hold(json_object_get(entry, "when"), job->cell->image,
				     cell__version(job->cell, job->plan->source.version)) &&
		    (job->cell->packaged ? !json_object_get(entry, "source") :
					   conditions__hold_in_source(entry, job->source)))
			add_exception(known, entry, needs);
	}
	return json;
}

void known__clear(struct known *known)
{
	g_clear_pointer(&known->exceptions, g_ptr_array_unref);
	g_clear_pointer(&known->other_names, json_decref);
}

GStrv known__other_names(const struct known *known, const char *name)
{
	for_each_json(group, known->other_names) {
		g_auto(GStrv) names = json__to_strv(group);
		g_autoptr(GStrvBuilder) others = g_strv_builder_new();

		if (!g_strv_contains(const_strv(names), name))
			continue;
		for_each_string(other, names) {
			if (strcmp(other, name) != 0)
				g_strv_builder_add(others, other);
		}
		return g_strv_builder_end(others);
	}
	return NULL;
}

GPtrArray *known__exceptions(const struct known *known, const char *name)
{
	g_auto(GStrv) others = known__other_names(known, name);
	GPtrArray *found = g_ptr_array_new();

	for_each(struct exception, exception, known->exceptions) {
		bool applies = text__matches_any(const_strv(exception->tests), name);

		for_each_string(other, others)
			applies |= text__matches_any(const_strv(exception->tests), other);
		if (applies)
			g_ptr_array_add(found, exception);
	}
	return found;
}
