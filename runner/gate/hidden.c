#include "gate/hidden.h"

#include "cache/cache.h"
#include "source/git.h"
#include "util/file.h"
#include "util/text.h"

#define NAMES_SHOWN 5

static bool is_code(const char *name)
{
	return text__matches_any(STRV("*.[chsly]", "*.cpp", "*.cc", "*.rs"), name);
}

static bool was_compiled(const struct run *tip, const char *name)
{
	for_each(const struct cell, cell, tip->plan->cells) {
		const struct record *build = tip->records[cell->build->index];

		if (build && build->compiled && g_strv_contains(const_strv(build->compiled), name))
			return true;
	}
	return false;
}

static bool has_only_failures(const struct run *tip)
{
	bool failed = false;

	for_each(const struct cell, cell, tip->plan->cells) {
		const struct record *build = tip->records[cell->build->index];

		if (build && build->status == STATUS_PASS)
			return false;
		failed |= build && build->status == STATUS_FAIL;
	}
	return failed;
}

/*
 * If some changed code was compiled, then changed files that no build reads, such as manual pages,
 * do not count as hidden.
 */
char *hidden_files(const struct series *series, const struct run *tip, const struct summary *base,
		   const char *cache)
{
	g_autofree char *source = cache__source_dir(cache, tip->plan->source.snapshot);
	g_autoptr(GPtrArray) changed = NULL;
	g_autoptr(GPtrArray) shown = strings__new(NULL);
	unsigned int compiled = 0, hidden = 0;

	if (!has_only_failures(tip) || !strcmp(base->sha256, tip->plan->source.sha256))
		return NULL;
	changed =
		git__changed_files(series->repository, series->base->hash, series->tip->hash, NULL);
	for_each_string(name, changed ? strings__strv(changed) : NULL) {
		g_autofree char *path = file__beneath(source, name);
		g_autofree char *line = text__one_line(name);

		if (was_compiled(tip, name))
			compiled++;
		else if (path && is_code(name) && hidden++ < NAMES_SHOWN)
			strings__add(shown, line);
	}
	if (hidden > NAMES_SHOWN)
		strings__printf(shown, "and %u more", hidden - NAMES_SHOWN);
	if (hidden)
		return strings__join(shown, ", ");
	return compiled ? NULL : g_strdup("any file that the series changes");
}
