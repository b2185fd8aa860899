#include "cache/cache.h"
#include "cmd/cmd.h"
#include "image/fleet.h"
#include "image/kernel_build.h"
#include "image/kernel_store.h"
#include "source/source.h"

#define USUAL_IMAGE "debian:13"

static int list(const char *cache, const char *const *globs, GError **error)
{
	static const char row[] = "%-20s %-12.12s %s\n";
	g_autoptr(GPtrArray) names = kernels__list(cache);

	printf(row, "KERNEL", "ID", "RELEASE");
	for_each_string(name, strings__strv(names)) {
		g_autoptr(GError) problem = NULL;
		g_autoptr(kernel_t) kernel = kernel__find(name, cache, &problem);

		if (globs[0] && !text__matches_any(globs, name))
			continue;
		if (!kernel)
			printf("%-20s ERROR: %s\n", name, problem->message);
		else if (kernel->missing)
			printf("%-20s %s\n", name, kernel->missing);
		else
			printf(row, name, kernel->id, kernel->release);
	}
	return finish_output(error);
}

static GPtrArray *load_fragments(const char *const *words, GError **error)
{
	g_autoptr(GPtrArray) fragments = g_ptr_array_new_with_free_func(fragment__free);
	g_autoptr(GPtrArray) all = fragments__list();

	for_each_string(word, words[0] ? words : strings__strv(all)) {
		struct fragment *fragment = fragment__load(word, error);

		if (!fragment)
			return NULL;
		g_ptr_array_add(fragments, fragment);
	}
	return g_steal_pointer(&fragments);
}

/* Print what became of @fragment, and return the exit status that it calls for. */
static int build_one(const struct kernel_builder *builder, const struct fragment *fragment)
{
	g_autofree char *log = g_strdup_printf("%s/kernel-%s.log", builder->cache, fragment->name);
	struct record *record = record__new(0);
	g_autoptr(GError) error = NULL;
	int status = EXIT_OK;

	if (!kernel__build(builder, fragment, log, record, &error)) {
		record__set_verdict(record, STATUS_ERROR, "%s", error->message);
		status = g_error_matches(error, DM_ERROR, DM_ERROR_INPUT) ? EXIT_USAGE : EXIT_ERROR;
	} else if (record->status != STATUS_PASS) {
		status = EXIT_FAIL;
	}
	printf("%-20s: %s%s%s\n", fragment->name, status__label(record->status), status ? " " : "",
	       status ? record->reason : "");
	fflush(stdout);
	record__free(record);
	return status;
}

static int build_all(struct kernel_builder builder, const GPtrArray *fragments,
		     const struct invocation *call, GError **error)
{
	/* A kernel's source is large, and is not kept. */
	g_autoptr(scratch_dir) scratch = scratch_dir__new(builder.cache, error);
	const struct source_request request = {
		.location = invocation__value(call, "source"),
		.rev = invocation__value(call, "rev"),
		.project = &kernel_project,
		.cache = scratch,
		.results = call->results,
	};
	g_auto(source_t) source = { 0 };
	g_autofree char *dir = NULL;
	g_autoptr(fleet_t) fleet =
		scratch ? fleet__open(builder.engine, builder.cache, error) : NULL;
	int worst = EXIT_OK;

	if (!fleet || !source__acquire(&source, &request, error))
		return EXIT_ERROR;
	builder.image =
		fleet__ready_image(fleet, invocation__value(call, "image") ?: USUAL_IMAGE, error);
	if (!builder.image)
		return EXIT_ERROR;
	builder.source = &source;
	builder.source_dir = dir = cache__source_dir(scratch, source.snapshot);
	for_each(const struct fragment, fragment, fragments) {
		int status = interrupted(NULL) ? EXIT_ERROR : build_one(&builder, fragment);

		worst = worst == EXIT_FAIL || status == EXIT_FAIL ? EXIT_FAIL : MAX(worst, status);
	}
	return worst;
}

static int build(const struct invocation *call, GError **error)
{
	g_autoptr(GPtrArray) fragments = load_fragments(const_strv(call->operands + 1), error);
	struct kernel_builder builder = { .cache = call->cache,
					  .verbose = invocation__has(call, "verbose") };
	g_autoptr(engine_t) engine = NULL;

	if (!fragments || !read_slots(invocation__value(call, "jobs"), &builder.slots, error))
		return EXIT_USAGE;
	if (!invocation__has(call, "source")) {
		bad_input(error,
			  "no source is named; give -s a kernel's URL, tarball or directory");
		return EXIT_USAGE;
	}
	interrupt__catch();
	builder.engine = engine = invocation__open_engine(call, error);
	return engine ? build_all(builder, fragments, call, error) : EXIT_ERROR;
}

int cmd__kernels(struct invocation *call, GError **error)
{
	if (!call->operands[0] || !strcmp(call->operands[0], "list"))
		return list(call->cache, const_strv(call->operands + !!call->operands[0]), error);
	if (!strcmp(call->operands[0], "build"))
		return build(call, error);
	bad_input(error, "kernels: \"%s\" is unknown; choose from list, build", call->operands[0]);
	return EXIT_USAGE;
}
