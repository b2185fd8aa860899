#include "store/run.h"

#include <gio/gunixoutputstream.h>
#include <sys/mman.h>

/* A later record of a step is a resumed run's, and takes the place of an error. */
void journal__take(struct run *run, const char *line)
{
	g_autoptr(json_t) entry = json_loads(line, 0, NULL);
	json_t *complete = json_object_get(entry, "complete");
	json_t *gate = json_object_get(entry, "gate");
	json_t *behaviour = json_object_get(entry, "behaviour");
	struct record *record = record__from_json(json_object_get(entry, "record"));
	struct record **slot =
		record && record->step < run->plan->steps->len ? &run->records[record->step] : NULL;

	if (slot && (!*slot || (*slot)->status == STATUS_ERROR)) {
		record__free(*slot);
		*slot = record;
	} else if (record) {
		record__free(record);
		return;
	} else if (gate && !run->gate) {
		run->gate = json_incref(gate);
	} else if (behaviour && !run->behaviour) {
		run->behaviour = json_incref(behaviour);
	} else if (!complete) {
		return;
	}
	run->complete = json_is_true(complete);
	run->seconds = json_number_value(json_object_get(entry, "at"));
}

/* Fill in @run from its journal. A line that cannot be read leaves its step as not run. */
static void journal__read(struct run *run)
{
	g_autofree char *path = g_build_filename(run->dir, JOURNAL_FILE, NULL);
	g_autoptr(FILE) file = fopen(path, "re");
	g_autofree char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0)
		journal__take(run, line);
	run->journal_bytes = file ? ftello(file) : 0;
	run->complete &= !run__steps_due(run);
}

/* Unlike flock(), this kind of lock can be tested without taking it. */
static const struct flock whole_file = { .l_type = F_WRLCK, .l_whence = SEEK_SET };

/* Become the journal's one writer, for as long as @run or this process lasts. */
static bool journal__open(struct run *run, GError **error)
{
	g_autofree char *path = g_build_filename(run->dir, JOURNAL_FILE, NULL);

	run->journal = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (run->journal < 0)
		return file__error(path, error);
	if (fcntl(run->journal, F_OFD_SETLK, &whole_file) && errno == EAGAIN)
		return bad_input(error, "another dm is at work on run %s", run->id);
	return true;
}

bool journal__is_live(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, JOURNAL_FILE, NULL);
	g_autoptr(FILE) file = fopen(path, "re");
	struct flock lock = whole_file;

	return file && !fcntl(fileno(file), F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

/* Was its last line cut, as by a kill? */
static bool is_torn(const struct run *run)
{
	char last;

	return run->journal_bytes && pread(run->journal, &last, 1, run->journal_bytes - 1) == 1 &&
	       last != '\n';
}

/* Write all of an entry, which takes @value, or none of it. */
static bool journal__append(struct run *run, const char *key, json_t *value, bool sync,
			    GError **error)
{
	double at = (double)(g_get_monotonic_time() - run->started) / G_USEC_PER_SEC;
	g_autoptr(json_t) entry = json_pack("{sf so}", "at", at, key, value);
	g_autofree char *text = json_dumps(entry, JSON_COMPACT);
	g_autoptr(GOutputStream) out = g_unix_output_stream_new(run->journal, false);
	gsize written;

	run->seconds = at;
	if (!g_output_stream_printf(out, &written, NULL, error, "%s%s\n", is_torn(run) ? "\n" : "",
				    text)) {
		g_prefix_error(error, "%s: ", run->dir);
		if (ftruncate(run->journal, run->journal_bytes))
			run->journal_bytes += (gint64)written;
		return false;
	}
	run->journal_bytes += (gint64)written;
	return !sync || !fdatasync(run->journal) || file__error(run->dir, error);
}

#define SEQUENCE_FILE "sequence"
#define COMPRESSED ".zst"

/* A report takes many excerpts from one log, and then goes on to the next. */
struct unpacked_log {
	const struct step *step;
	GBytes *text;
};

struct run *run__new(struct plan *plan)
{
	struct run *run = g_new0(struct run, 1);

	run->plan = plan;
	run->journal = -1;
	run->unpacked = g_new0(struct unpacked_log, 1);
	run->records = g_new0(struct record *, plan->steps->len + 1);
	return run;
}

void run__free(struct run *run)
{
	if (!run)
		return;
	for (unsigned int i = 0; i < run->plan->steps->len; i++)
		record__free(run->records[i]);
	if (run->journal >= 0)
		close(run->journal);
	g_bytes_unref(run->unpacked->text);
	g_free(run->unpacked);
	json_decref(run->gate);
	json_decref(run->behaviour);
	plan__free(run->plan);
	g_free(run->records);
	g_free(run->id);
	g_free(run->dir);
	g_free(run);
}

bool run__is_id(const char *name)
{
	return g_utf8_validate(name, -1, NULL) &&
	       text__has(REGEX("^\\d{8}-\\d{6}-\\d{3}\\z"), name);
}

char *run__patches(const struct run *run)
{
	g_autofree char *dir = g_canonicalize_filename(run->dir, NULL);
	g_autofree char *parent = g_path_get_dirname(dir);
	g_autofree char *gate = g_path_get_dirname(parent);
	bool in_series = g_str_has_suffix(parent, "/" RUN_SERIES) && run__is_in(gate);
	g_autofree char *path = g_build_filename(in_series ? gate : dir, RUN_PATCHES, NULL);

	return g_file_test(path, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&path) : NULL;
}

char *run__rerun(const struct run *run)
{
	g_autofree char *patches = run__patches(run);
	g_autofree char *option = patches ? text__command(STRV("-s", patches)) : NULL;

	return g_strconcat(run->plan->rerun, run->plan->folders ?: "", option ? " " : NULL, option,
			   NULL);
}

GDateTime *run__start(const char *id)
{
	g_autofree char *iso = g_strdelimit(g_strdup_printf("%.15sZ", id), "-", 'T');

	return run__is_id(id) ? g_date_time_new_from_iso8601(iso, NULL) : NULL;
}

char *run__date(const char *id)
{
	g_autoptr(GDateTime) start = run__start(id);

	return start ? g_date_time_format(start, "%a %-d %b %Y, %H:%M UTC") : text__one_line(id);
}

/* An id is the time in UTC. */
static bool claim_id(struct run *run, const char *results, GError **error)
{
	do {
		g_autoptr(GDateTime) now = g_date_time_new_now_utc();
		g_autofree char *seconds = g_date_time_format(now, "%Y%m%d-%H%M%S");

		text__set(&run->id, g_strdup_printf("%s-%03d", seconds,
						    g_date_time_get_microsecond(now) / 1000));
		text__set(&run->dir, g_build_filename(results, run->id, NULL));
		if (!mkdir(run->dir, 0777))
			return true;
	} while (errno == EEXIST);
	return file__error(run->dir, error);
}

guint64 run__sequence(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, SEQUENCE_FILE, NULL);
	g_autofree char *text = file__text(path);

	return MIN(g_ascii_strtoull(text ?: "", NULL, 10), G_MAXINT64);
}

/*
 * The clock may be wrong, so each run gets a number higher than that of every other run in the
 * folder.
 */
static bool claim_sequence(const struct run *run, const char *results, GError **error)
{
	g_autoptr(file_lock) turn G_GNUC_UNUSED = file__lock(results);
	g_auto(GStrv) names = file__list(results);
	g_autofree char *path = g_build_filename(run->dir, SEQUENCE_FILE, NULL);
	g_autofree char *text = NULL;
	guint64 last = 0;

	for_each_string(name, names) {
		g_autofree char *dir = g_build_filename(results, name, NULL);
		guint64 sequence = run__sequence(dir);

		last = MAX(last, sequence);
	}
	text = g_strdup_printf("%" G_GUINT64_FORMAT "\n", last + 1);
	if (!g_file_set_contents(path, text, -1, error))
		return false;
	file__sync(path);
	return true;
}

static bool write_plan(struct run *run, const char *results, GError **error)
{
	g_autoptr(json_t) json = json_pack("{si ss so}", "format", RUN_FORMAT, "id", run->id,
					   "plan", plan__to_json(run->plan));
	g_autofree char *logs = g_build_filename(run->dir, "logs", NULL);
	g_autofree char *plan = g_build_filename(run->dir, PLAN_FILE, NULL);

	if (claim_sequence(run, results, error) && journal__open(run, error) &&
	    file__make_dir(logs, error) && json__save(json, plan, error)) {
		file__sync(plan);
		file__sync(run->dir);
		return true;
	}
	file__remove_tree(run->dir);
	return false;
}

struct run *run__create(const char *results, struct plan *plan, gint64 started, GError **error)
{
	g_autoptr(run_t) run = run__new(plan);

	run->started = started;
	if (!file__make_dir(results, error) || !claim_id(run, results, error) ||
	    !write_plan(run, results, error))
		return NULL;
	return g_steal_pointer(&run);
}

bool run__add(struct run *run, struct record *record, GError **error)
{
	g_autoptr(GError) problem = NULL;

	run->records[record->step] = record;
	if (journal__append(run, "record", record__to_json(record), !record->cached, &problem))
		return true;
	if (record->status <= STATUS_PASS)
		record__set_verdict(record, STATUS_ERROR, "its result could not be stored: %s",
				    problem->message);
	g_propagate_error(error, g_steal_pointer(&problem));
	return false;
}

bool run__add_gate(struct run *run, json_t *gate, GError **error)
{
	run->gate = gate;
	return journal__append(run, "gate", json_incref(gate), true, error);
}

bool run__add_behaviour(struct run *run, json_t *behaviour, GError **error)
{
	run->behaviour = behaviour;
	return journal__append(run, "behaviour", json_incref(behaviour), true, error);
}

/*
 * Readers prefer the plain log, and it goes only once the other is whole on disk. So neither a
 * kill nor a full disk loses anything.
 */
static void compress_log(const struct run *run, const struct step *step)
{
	g_autofree char *plain = run__log_path(run, step);
	g_autofree char *compressed = g_strconcat(plain, COMPRESSED, NULL);
	struct stat st;

	if (stat(plain, &st))
		return;
	if (st.st_size > DISK_BLOCK_BYTES && compress_zstd(plain, compressed, NULL)) {
		file__sync(compressed);
		unlink(plain);
	} else {
		unlink(compressed); /* a part, or the log of a step that was run again */
	}
}

bool run__end(struct run *run, bool complete, GError **error)
{
	run->complete = complete;
	if (!journal__append(run, "complete", json_boolean(complete), true, error))
		return false;
	run->unpacked->step = NULL;
	for (unsigned int i = 0; complete && i < run->plan->steps->len; i++)
		compress_log(run, run->plan->steps->pdata[i]);
	return true;
}

unsigned int run__steps_due(const struct run *run)
{
	unsigned int due = 0;

	for_each(const struct step, step, run->plan->steps) {
		const struct record *before = step->after ? run->records[step->after->index] : NULL;

		due += !run->records[step->index] &&
		       (!step->after || (before && before->status == STATUS_PASS));
	}
	return due;
}

/*
 * If an image or a guest could not be had, the plan says so, and only a new run would try again.
 * Nor would tests that were misnamed be found.
 */
bool run__is_resumable(const struct run *run)
{
	for_each(const struct step, step, run->plan->steps) {
		const struct record *record = run->records[step->index];

		if (record && record->status == STATUS_ERROR && !step->cell->image->problem &&
		    !step->cell->problem && !g_str_has_prefix(record->reason, NO_TEST_MATCHES))
			return true;
	}
	return !run->complete;
}

/* *@id is set too, unless @id is NULL. */
static struct plan *read_plan(const char *dir, char **id, GError **error)
{
	g_autofree char *path = g_build_filename(dir, PLAN_FILE, NULL);
	g_autoptr(json_t) json = json__load(path, error);
	bool newer = json__integer(json, "format") > RUN_FORMAT;
	struct plan *plan = NULL;

	if (!newer && json__string(json, "id"))
		plan = plan__from_json(json_object_get(json, "plan"));
	if (plan && id)
		*id = json__line(json, "id");
	if (json && !plan)
		bad_input(error, "%s %s", path, newer ? "was written by a later dm" : "is damaged");
	return plan;
}

struct plan *run__read_plan(const char *dir, GError **error)
{
	return read_plan(dir, NULL, error);
}

static struct run *read_without_journal(const char *dir, GError **error)
{
	char *id;
	struct plan *plan = read_plan(dir, &id, error);
	struct run *run = plan ? run__new(plan) : NULL;

	if (run) {
		run->id = id;
		run->dir = g_strdup(dir);
	}
	return run;
}

struct run *run__read(const char *dir, GError **error)
{
	struct run *run = read_without_journal(dir, error);

	if (!run)
		return NULL;
	run->live = journal__is_live(dir);
	journal__read(run);
	return run;
}

struct run *run__reopen(const char *dir, gint64 started, GError **error)
{
	g_autoptr(run_t) run = read_without_journal(dir, error);

	if (!run || !journal__open(run, error))
		return NULL;
	journal__read(run);
	run->started = started - (gint64)(CLAMP(run->seconds, 0, G_MAXINT) * G_USEC_PER_SEC);
	run->complete = false;
	for_each(const struct step, step, run->plan->steps) {
		struct record **slot = &run->records[step->index];

		if (*slot && (*slot)->status == STATUS_ERROR)
			g_clear_pointer(slot, record__free);
	}
	return g_steal_pointer(&run);
}

bool run__is_in(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, PLAN_FILE, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Remove the plan first, so that a kill cannot leave a partial run that looks complete. */
void run__remove(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, PLAN_FILE, NULL);

	if (!g_file_test(dir, G_FILE_TEST_IS_SYMLINK))
		unlink(path);
	file__remove_tree(dir);
}

struct listed_run {
	guint64 sequence;
	const char *name;
};

static int compare_sequences(const void *a, const void *b)
{
	const struct listed_run *left = a, *right = b;

	if (left->sequence != right->sequence)
		return left->sequence < right->sequence ? 1 : -1;
	return strcmp(right->name, left->name);
}

GStrv runs__list(const char *results)
{
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct listed_run));
	g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
	g_auto(GStrv) names = file__list(results);

	for_each_string(name, names) {
		g_autofree char *dir = g_build_filename(results, name, NULL);
		const struct listed_run run = { .sequence = run__sequence(dir), .name = name };

		if (run__is_in(dir))
			g_array_append_val(runs, run);
	}
	g_array_sort(runs, compare_sequences);
	for (unsigned int i = 0; i < runs->len; i++)
		g_strv_builder_add(ids, g_array_index(runs, struct listed_run, i).name);
	return g_strv_builder_end(ids);
}

char *run__log_path(const struct run *run, const struct step *step)
{
	g_autofree char *name = g_strndup(step->cell->name, 200);

	g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-.@", '_');
	return g_strdup_printf("%s/logs/%03u-%s.%s.log", run->dir, step->index, name,
			       step_kind__name(step->kind));
}

static GBytes *map_file(FILE *file, GError **error)
{
	g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fileno(file), false, error);

	if (map && !g_mapped_file_get_length(map))
		return g_bytes_new_static("", 0);
	return map ? g_mapped_file_get_bytes(map) : NULL;
}

GBytes *run__read_log(const struct run *run, const struct step *step, GError **error)
{
	g_autofree char *plain = run__log_path(run, step);
	g_autofree char *compressed = g_strconcat(plain, COMPRESSED, NULL);
	g_autoptr(FILE) file = fopen(plain, "re");
	struct unpacked_log *last = run->unpacked;

	/* A step that is tried again truncates its log, which a mapping would not survive. */
	if (file && run->live)
		return file__rest(file, error);
	if (file)
		return map_file(file, error);
	if (errno == ENOENT && !access(compressed, F_OK))
		file = fdopen(memfd_create("log", MFD_CLOEXEC), "w+");
	if (!file) {
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "%s: %s", plain,
			    g_strerror(errno));
		return NULL;
	}
	if (last->step != step) {
		GBytes *text =
			decompress_into(compressed, file, error) ? map_file(file, error) : NULL;

		if (!text)
			return NULL;
		g_bytes_unref(last->text);
		*last = (struct unpacked_log){ .step = step, .text = text };
	}
	return g_bytes_ref(last->text);
}

struct earlier run__earlier(const struct run *run, const struct step *step)
{
	return (struct earlier){
		.build = step->after ? run->records[step->after->index] : NULL,
		.followed = step->follows ? run->records[step->follows->index] : NULL,
	};
}
