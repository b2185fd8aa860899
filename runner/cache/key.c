#include "cache/key.h"

#include "cache/tracing.h"
#include "sandbox/container.h"
#include "sandbox/kvm.h"

/* The files that decide what a test may do. The boot id covers a change of kernel or CPU. */
static const char *const abilities[] = {
	"/proc/sys/kernel/random/boot_id",
	"/proc/sys/kernel/kptr_restrict",
	"/proc/sys/kernel/perf_event_max_stack",
	"/proc/sys/kernel/perf_event_mlock_kb",
	"/proc/sys/kernel/perf_event_paranoid",
	"/proc/sys/kernel/unprivileged_bpf_disabled",
	"/proc/sys/kernel/yama/ptrace_scope",
	"/sys/fs/selinux/enforce",
	"/sys/devices/system/cpu/online",
	"/proc/self/limits",
	NULL,
};

static void add_file(struct digest *sum, const char *path)
{
	g_autofree char *text = file__text(path);

	digest__text(sum, text ?: "");
}

/* Containers inherit these from dm. */
static void add_own_status(struct digest *sum)
{
	g_autofree char *text = file__text("/proc/self/status");

	for_each_string(pattern, STRV("^CapBnd:(.*)", "^Seccomp:(.*)", "^Cpus_allowed:(.*)")) {
		g_autofree char *value = text__capture(text, "%s", pattern);

		digest__text(sum, value ?: "");
	}
}

/* @program may be NULL. */
static char *digest_files(const char *program, const char *const *shipped)
{
	g_autoptr(digest_t) sum = digest__new();

	if (program)
		listing__digest(sum, program);
	for_each_string(name, shipped) {
		g_autofree char *path = self__shipped(name);

		listing__digest(sum, path);
	}
	return digest__finish(sum);
}

static char *measure_for_tests(const struct engine *engine)
{
	g_autoptr(digest_t) sum = digest__new();
	g_autofree char *no_kvm = kvm__problem(machine__of_host());
	g_auto(GStrv) pmus = file__list("/sys/bus/event_source/devices");

	for_each_string(path, abilities)
		add_file(sum, path);
	for_each_string(pmu, pmus)
		digest__text(sum, pmu);
	add_own_status(sum);
	add_file(sum, engine->seccomp ?: "");
	digest__text(sum, engine->version ?: "");
	digest__text(sum, no_kvm ? "" : "kvm");
	return digest__finish(sum);
}

void key_base__measure(struct key_base *key_base, const struct engine *engine,
		       const char *const *shipped)
{
	g_autofree char *user = g_strdup_printf("%u:%u", geteuid(), getegid());
	g_autofree char *tracer = digest_files(NULL, STRV(TRACER_SOURCES));

	key_base->dm_digest = digest_files("/proc/self/exe", shipped);
	key_base->mounts = container__digest_environment();
	key_base->kernel = text__one_line(self__host()->release);
	key_base->builds =
		digest__of(STRV(engine->program, user, self__host()->release, self__host()->machine,
				self__build_digest(), tracer, key_base->mounts));
	key_base->tests = measure_for_tests(engine);
}

void key_base__clear(struct key_base *key_base)
{
	g_free(key_base->dm_digest);
	g_free(key_base->mounts);
	g_free(key_base->kernel);
	g_free(key_base->builds);
	g_free(key_base->tests);
}

/* All of @cell but the @omitted fields, so that a new field is part of the keys by default. */
static char *describe(const struct cell *cell, const char *const *omitted)
{
	g_autoptr(json_t) json = cell__to_json(cell);

	for_each_string(key, omitted)
		json_object_del(json, key);
	return json_dumps(json, JSON_COMPACT);
}

char *key__build(const struct key_base *key_base, const struct plan *plan, const struct cell *cell)
{
	g_autofree char *text =
		describe(cell, STRV("image", "expect", "tests", "test_names", "tries"));
	g_autofree char *limit = g_strdup_printf("%u", plan->timeout);

	return digest__of(
		STRV(key_base->builds, cell->image->id, text, limit, plan->project ?: ""));
}

char *key__actions(const struct key_base *key_base, const struct cell *cell)
{
	return digest__of(STRV(key_base->builds, cell->image->id));
}

char *key__step(const struct key_base *key_base, const struct plan *plan, const struct step *step,
		const char *source_id, const char *binary)
{
	g_autofree char *build_key = key__build(key_base, plan, step->cell->build->cell);
	g_autofree char *text = NULL;
	g_autofree char *limits = NULL;

	if (step->kind == STEP_BUILD)
		return digest__of(STRV(build_key, key_base->dm_digest, source_id,
				       key_base->builds_run_tests ? key_base->tests : NULL));
	text = describe(step->cell, STRV("image", "expect", "kernel_option", "optional"));
	limits = g_strdup_printf("%u %u", plan->test_timeout, plan->emulated_timeout);
	return digest__of(STRV(build_key, key_base->dm_digest, source_id, key_base->tests, text,
			       limits, binary));
}
