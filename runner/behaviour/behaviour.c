#include "behaviour/behaviour.h"

#include "cache/cache.h"

/* An example is shown only if each build has done the same so often, or twice if it is slow. */
#define RUNS_TO_CONFIRM 8
#define SLOW_MILLISECONDS 1000
#define ROUNDS_MAX 8

/* In an entry of the cache, beside the inputs. */
#define OUTCOMES_FILE ".outcomes"

void behaviour__clear(struct behaviour *behaviour)
{
	shell__clear(&behaviour->shell);
	transcript__free(behaviour->old);
	transcript__free(behaviour->new);
	command_list__free(behaviour->old_list);
	command_list__free(behaviour->new_list);
	g_clear_pointer(&behaviour->differing, g_ptr_array_unref);
	g_clear_pointer(&behaviour->differences, g_ptr_array_unref);
	g_clear_pointer(&behaviour->old_crashes, g_ptr_array_unref);
}

/* A name in a command must be safe for a shell, and must not look like an option. */
static char *input_name(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return g_strconcat(
		"my-", g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_'), NULL);
}

static bool is_users(const char *name)
{
	return g_str_has_prefix(name, "my-");
}

static void copy_input(const char *from, const char *name, const char *dir, GError **error)
{
	g_autofree char *path = g_build_filename(from, name, NULL);
	g_autofree char *copy = g_build_filename(dir, name, NULL);

	if (!*error && !is_users(name) && *name != '.' && !g_file_test(copy, G_FILE_TEST_EXISTS))
		file__copy(path, copy, error);
}

static void copy_inputs(const char *from, const char *to, GError **error)
{
	g_auto(GStrv) names = file__list(from);

	for_each_string(name, names)
		copy_input(from, name, to, error);
}

static void add_users_recordings(struct behaviour *behaviour)
{
	struct shell *shell = &behaviour->shell;

	for_each(const char, path, behaviour->recordings) {
		g_autofree char *name = input_name(path);
		g_autofree char *copy = g_build_filename(shell->inputs, name, NULL);

		while (g_file_test(copy, G_FILE_TEST_EXISTS))
			text__set(&copy, g_strconcat(copy, "_", NULL));
		if (!shell->error)
			file__copy(path, copy, &shell->error);
	}
}

static char *find_entry(const struct behaviour *behaviour)
{
	g_autoptr(digest_t) sum = digest__new();
	g_autofree char *key = NULL;

	digest__text(sum, behaviour->key_base->dm_digest);
	digest__text(sum, behaviour->key_base->tests);
	digest__text(sum, behaviour->shell.cell->image->id);
	digest__text(sum, behaviour->old->binary);
	digest__text(sum, behaviour->thorough ? "thorough" : "");
	for_each(const struct image, image, behaviour->images)
		digest__text(sum, image->id ?: "");
	for_each(const char, path, behaviour->recordings) {
		digest__text(sum, path);
		digest__contents(sum, path, NULL);
	}
	key = digest__finish(sum);
	return g_build_filename(behaviour->cache, CACHE_RESULTS, key, NULL);
}

/*
 * The second run shows what varies, which spares many runs later. All of this is cached before the
 * newer build, which may be a stranger's, gets into the container.
 */
static void run_old(struct behaviour *behaviour)
{
	struct shell *shell = &behaviour->shell;
	g_autofree char *entry = find_entry(behaviour);
	g_autofree char *cached = g_build_filename(entry, OUTCOMES_FILE, NULL);
	g_autoptr(GBytes) outcomes = behaviour->reuses ? file__bytes(cached) : NULL;
	g_autoptr(scratch_dir) made =
		!outcomes && behaviour->keeps ? scratch_dir__new(behaviour->cache, NULL) : NULL;
	g_autofree char *path = made ? g_build_filename(made, OUTCOMES_FILE, NULL) : NULL;
	g_autoptr(GError) error = NULL;

	if (outcomes) {
		cache__touch(entry);
		copy_inputs(entry, shell->inputs, &shell->error);
		transcript__load(behaviour->old, outcomes);
	} else {
		transcript__install(behaviour->old);
		behaviour->rules->make_inputs(shell, behaviour->images);
	}
	add_users_recordings(behaviour);
	behaviour->old->copy = path ? fopen(path, "we") : NULL;
	behaviour->rules->list_commands(behaviour->old_list, behaviour->old, behaviour->thorough);
	transcript__run(behaviour->old, behaviour->old_list->lines, shell->sanitizer ? 1 : 2,
			false);
	if (!behaviour->old->copy || fclose(g_steal_pointer(&behaviour->old->copy)) || shell->error)
		return;
	copy_inputs(shell->inputs, made, &error);
	file__remove_tree(entry);
	if (!error)
		cache__publish(made, entry, NULL);
}

struct difference *behaviour__judge(const struct behaviour *behaviour, const struct transcript *old,
				    const struct transcript *new, const char *command)
{
	const struct listed_command *listed =
		g_hash_table_lookup(behaviour->old_list->by_line, command);
	enum promise promise = PROMISE_NEW;

	if (listed && !listed->guessed &&
	    g_hash_table_contains(behaviour->new_list->usages, listed->usage))
		promise = PROMISE_KEPT;
	else if (listed)
		promise = PROMISE_NONE;
	return judge__command(old, new, command, promise);
}

/* Remove from behaviour->differing those that do not differ, and group the others. */
static void sift(struct behaviour *behaviour)
{
	g_ptr_array_set_size(behaviour->differences, 0);
	for (unsigned int i = 0; i < behaviour->differing->len;) {
		struct difference *difference = behaviour__judge(
			behaviour, behaviour->old, behaviour->new, behaviour->differing->pdata[i]);

		if (difference && difference->kind != DIFFERENCE_OLD_CRASH) {
			g_ptr_array_add(behaviour->differences, difference);
			i++;
			continue;
		}
		if (difference)
			g_ptr_array_add(behaviour->old_crashes, difference);
		g_ptr_array_remove_index(behaviour->differing, i);
	}
	judge__group(behaviour->differences);
}

static bool is_confirmed(const struct behaviour *behaviour, const struct difference *difference)
{
	const struct outcome *new = transcript__find(behaviour->new, difference->command);

	return !new || new->status == STATUS_LATE || new->cpu_milliseconds > SLOW_MILLISECONDS ||
	       transcript__outcomes(behaviour->new, difference->command)->len >= RUNS_TO_CONFIRM;
}

/* They run one at a time, so that none can disturb another. Returns whether there were any. */
static bool confirm_examples(struct behaviour *behaviour)
{
	g_autoptr(GPtrArray) commands = strings__new(NULL);

	for_each(const struct difference, difference, behaviour->differences)
		strings__add(commands,
			     is_confirmed(behaviour, difference) ? NULL : difference->command);
	transcript__run(behaviour->new, commands, RUNS_TO_CONFIRM, true);
	transcript__run(behaviour->old, commands, RUNS_TO_CONFIRM, true);
	sift(behaviour);
	return commands->len;
}

/* The newer build gets all of the older one's commands, and those that it alone offers. */
static void run_new(struct behaviour *behaviour)
{
	GPtrArray *commands = behaviour->differing;

	behaviour->rules->list_commands(behaviour->new_list, behaviour->new, behaviour->thorough);
	strings__extend(commands, strings__strv(behaviour->old_list->lines));
	for_each(const char, line, behaviour->new_list->lines) {
		const struct listed_command *listed =
			g_hash_table_lookup(behaviour->new_list->by_line, line);

		if (!g_hash_table_contains(behaviour->old_list->usages, listed->usage))
			strings__add(commands, line);
	}
	transcript__run(behaviour->new, commands, 1, false);
	transcript__run(behaviour->old, commands, 1, false);
	for_each(const char, command, commands) {
		bool compared = transcript__find(behaviour->new, command);

		behaviour->compared += compared;
		behaviour->left_out += !compared;
	}
}

void behaviour__compare(struct behaviour *behaviour, const char *old, const char *new)
{
	struct shell *shell = &behaviour->shell;

	behaviour->old = transcript__new(shell, old, NULL);
	behaviour->new = transcript__new(shell, new, behaviour->old);
	behaviour->old_list = command_list__new();
	behaviour->new_list = command_list__new();
	behaviour->differing = strings__new(NULL);
	behaviour->differences = g_ptr_array_new_with_free_func(difference__free);
	behaviour->old_crashes = g_ptr_array_new_with_free_func(difference__free);
	shell__open(shell, behaviour->cache);
	if (shell->error)
		return;
	run_old(behaviour);
	run_new(behaviour);
	sift(behaviour);
	/* The older build's first runs may be from another day. */
	transcript__run(behaviour->old, behaviour->differing, 3, false);
	transcript__run(behaviour->new, behaviour->differing, 2, false);
	sift(behaviour);
	for (int round = 0; round < ROUNDS_MAX && confirm_examples(behaviour); round++)
		continue;
	for (unsigned int i = behaviour->differences->len; i--;) {
		if (shell->error || !is_confirmed(behaviour, behaviour->differences->pdata[i]))
			g_ptr_array_remove_index(behaviour->differences, i);
	}
	judge__group(behaviour->old_crashes);
	shell__pause(shell);
}

bool behaviour__save_inputs(const struct behaviour *behaviour, const struct difference *difference,
			    const char *dir)
{
	g_auto(GStrv) names = file__list(behaviour->shell.inputs);
	g_autoptr(GError) error = NULL;
	bool needed = false;

	for_each_string(name, names)
		needed |= !is_users(name) && strchr(name, '.') && strstr(difference->command, name);
	if (needed && file__make_dir(dir, &error))
		copy_inputs(behaviour->shell.inputs, dir, &error);
	return needed && !error;
}

char *behaviour__describe(const struct behaviour *behaviour)
{
	g_autofree char *compared = text__count(behaviour->compared, "command");
	g_autofree char *rest =
		g_strdup_printf("; %u more took too long to compare", behaviour->left_out);
	g_autofree char *build = cell__describe(behaviour->shell.cell);

	return g_strdup_printf("%s, built with %s%s", compared, build,
			       behaviour->left_out ? rest : "");
}
