#include "image/facts.h"

#include "image/build.h"
#include "sandbox/sandbox.h"

#define QUERY_SECONDS 120

static const struct {
	const char *const *query;
	const char *pattern; /* for a line: a name and a version */
} managers[] = {
	{ STRV("dpkg-query", "-W", "-f", "${db:Status-Status} ${binary:Package} ${Version}\\n"),
	  "^installed (\\S+) (\\S+)$" },
	{ STRV("rpm", "-qa", "--qf", "%{NAME}.%{ARCH} %{EVR}\\n"), "^(\\S+) (\\S+)$" },
	{ STRV("pacman", "-Q"), "^(\\S+) (\\S+)$" },
	{ STRV("apk", "info", "-v"), "^(\\S+)-(\\d[^-]*-r\\d+)$" },
	{ STRV("sh", "-c", "cd /var/db/pkg || exit 127; ls -d */*"),
	  "^(\\S+?)-(\\d[^-]*(?:-r\\d+)?)$" },
};

/*
 * Ask whichever package manager @sandbox has. Each name is set to its version in @packages. False
 * if there is one, and it failed to answer.
 */
static bool packages__measure(struct sandbox *sandbox, json_t *packages)
{
	bool failed = false;

	for (size_t i = 0; i < G_N_ELEMENTS(managers) && !json_object_size(packages); i++) {
		const struct command command = { .argv = managers[i].query };
		g_autoptr(GRegex) regex =
			g_regex_new(managers[i].pattern, G_REGEX_MULTILINE, 0, NULL);
		g_autofree char *output = NULL;
		int status = sandbox__run(sandbox, &command, QUERY_SECONDS, &output);

		failed |= status && status != EXIT_NOT_FOUND;
		if (status)
			continue;
		for_each_match(match, regex, output) {
			g_auto(GStrv) groups = g_match_info_fetch_all(match);

			json_object_set_new(packages, groups[1], json_string(groups[2]));
		}
	}
	return json_object_size(packages) || !failed;
}

/* Change this with what is measured, so that stored facts are measured again. */
#define FACTS_DIR "facts-5"
#define PROBE_SECONDS 300
#define TRIES 2
#define SHORTAGE \
	"No space left|Cannot allocate|Resource temporarily|Input/output error|Too many open"
#define VERSION "(\\d+(?:\\.\\d+)+)"

#define READ_IF_THERE(path) STRV("sh", "-c", "[ ! -e \"$0\" ] || cat \"$0\"", path)

struct measurement {
	struct sandbox *sandbox;
	struct image *image;
	char *trouble; /* how the machine got in the way, or NULL */
	bool doubtful; /* a program that the image has did not answer */
};

/*
 * Returns what @argv prints, or "" if it fails. Any failure but a missing program makes the facts
 * uncertain.
 */
static char *ask(struct measurement *measurement, const char *const *argv)
{
	struct command command = { .argv = argv, .env = STRV("LC_ALL=C") };
	char *output = NULL;
	int status = 1;

	for (int try = 0; try < TRIES && status && status != EXIT_NOT_FOUND; try++) {
		g_free(output);
		status = sandbox__run(measurement->sandbox, &command, PROBE_SECONDS, &output);
	}
	if (status == EXIT_UNKNOWN || exit__is_from_outside(status) ||
	    (status && g_regex_match_simple(SHORTAGE, output, 0, 0))) {
		g_autofree char *error_line = process__error_line(output);

		text__set(&measurement->trouble,
			  g_strdup_printf("%s did not answer: %s", argv[0], error_line));
	}
	measurement->doubtful |= status && status != EXIT_NOT_FOUND;
	if (status)
		*output = '\0';
	return output;
}

static void set(struct measurement *measurement, const char *name, const char *pattern,
		const char *text)
{
	g_autofree char *value = text__capture(text, "%s", pattern);

	if (value && *g_strstrip(value))
		json_object_set_new(measurement->image->facts, name, json_string(value));
}

static void measure_fact(struct measurement *measurement, const char *name, const char *pattern,
			 const char *const *argv)
{
	g_autofree char *output = ask(measurement, argv);

	set(measurement, name, pattern, output);
}

static void measure_environment(struct measurement *measurement)
{
	g_autofree char *output = ask(measurement, STRV("env"));

	for_each_string(name, image_variables) {
		g_autofree char *pattern = g_strdup_printf("^%s=(.*)", name);

		set(measurement, name, pattern, output);
	}
	set(measurement, "path", "^PATH=(.*)", output);
	measure_fact(measurement, "uid", "^(\\d+)$", STRV("id", "-u"));
	measure_fact(measurement, "gid", "^(\\d+)$", STRV("id", "-g"));
	measure_fact(measurement, "writable_home", "(.+)",
		     STRV("sh", "-c", "[ ! -w \"$HOME\" ] || echo yes"));
	measure_fact(measurement, "writable_git", "(.+)",
		     STRV("sh", "-c", "[ ! -w /git ] || echo yes"));
	measure_fact(measurement, "os", "^PRETTY_NAME=\"?([^\"\\n]*)",
		     READ_IF_THERE("/etc/os-release"));
}

/* clang-N goes with LLVM's other tools of that version: an older linker cannot read its bitcode. */
static void measure_llvm_tools(struct measurement *measurement, const char *suffix)
{
	g_autofree char *cxx = g_strconcat("clang++", suffix, NULL);
	g_autofree char *program = image__program(measurement->image, cxx);

	measure_fact(measurement, cxx, VERSION, STRV(program, "--version"));
	for_each_string(tool, STRV("ld.lld", "llvm-ar", "llvm-config")) {
		g_autofree char *name = g_strconcat(tool, suffix, NULL);

		measure_fact(measurement, name, VERSION, STRV(name, "--version"));
	}
}

static void measure_compiler(struct measurement *measurement, const char *name)
{
	g_autofree char *program = image__program(measurement->image, name);
	g_autofree char *banner = g_strconcat(name, "_banner", NULL);
	g_autofree char *identity = g_strconcat(name, "_identity", NULL);
	g_autofree char *verbose = ask(measurement, STRV(program, "-v"));

	set(measurement, name, "^.*?(?:gcc|clang) version (\\d+(?:\\.\\d+)*)", verbose);
	set(measurement, identity, "^(.*(?:gcc|clang) version .*)", verbose);
	measure_fact(measurement, banner, "(.+)", STRV(program, "--version"));
	if (compiler__is_clang(name))
		measure_llvm_tools(measurement, name + strlen("clang"));
}

static void measure_compilers(struct measurement *measurement)
{
	static const char versioned[] =
		"IFS=:; for dir in $PATH; do for path in \"$dir/$0\"gcc-* \"$dir/$0\"clang-*; do "
		"echo \"${path#\"$dir/$0\"}\"; done; done";
	const char *prefix = image__fact(measurement->image, "CROSS_COMPILE");
	g_autofree char *listing = ask(measurement, STRV("sh", "-c", versioned, prefix));
	g_auto(GStrv) names = text__lines(listing);

	measure_compiler(measurement, "gcc");
	measure_compiler(measurement, "clang");
	for_each_string(name, names) {
		if (compiler__is_valid(name) && !image__has(measurement->image, name))
			measure_compiler(measurement, name);
	}
}

/* The compiler is asked, with the image's flags, because ARCH is often unset or too coarse. */
static void measure_target(struct measurement *measurement)
{
	struct image *image = measurement->image;
	g_autofree char *cc = image__program(image, image__has(image, "gcc") ? "gcc" : "clang");
	g_autoptr(GPtrArray) args = strings__new(STRV(cc, "-dM", "-E", "-include", "limits.h"));
	g_autofree char *macros = NULL;
	g_autofree char *minor = NULL;

	measure_fact(measurement, "target", "^(\\S+)$", STRV(cc, "-dumpmachine"));
	strings__split(args, image__fact(image, "EXTRA_CFLAGS"), NULL);
	strings__add(args, "-xc", "/dev/null");
	macros = ask(measurement, strings__strv(args));
	set(measurement, "endian", "define __BYTE_ORDER__ __ORDER_(BIG|LITTLE)_", macros);
	if (strstr(macros, "define __SIZEOF_POINTER__ "))
		json_object_set_new(image->facts, "bits",
				    json_string(strstr(macros, "_POINTER__ 4\n") ? "32" : "64"));
	minor = text__capture(macros, "define __GLIBC_MINOR__ (\\d+)");
	set(measurement, "libc", "(musl|uclibc|android)", image__fact(image, "target"));
	if (!minor) /* a wrapper such as musl-gcc keeps the target of the gcc that it calls */
		measure_fact(measurement, "libc", "/ld-(musl)-",
			     STRV(cc, "-###", "-xc", "/dev/null"));
	if (minor && !image__has(image, "libc")) {
		json_object_set_new(image->facts, "libc", json_string("glibc"));
		json_object_set_new(image->facts, "libc_version", json_sprintf("2.%s", minor));
	}
}

static void measure_tools(struct measurement *measurement)
{
	g_autofree char *ld = image__program(measurement->image, "ld");

	measure_fact(measurement, "binutils", "\\A.* " VERSION, STRV(ld, "--version"));
	for_each_string(tool, STRV("make", "flex", "bison", "python3"))
		measure_fact(measurement, tool, VERSION, STRV(tool, "--version"));
	/* Where no real perf is installed, some distros have a script that only says so. */
	measure_fact(measurement, PACKAGED_FACT, "^perf version " VERSION,
		     STRV("sh", "-c", PACKAGED_PROGRAM " version || :"));
}

/* qemu-user is called by name, never through binfmt. It counts only if it runs a program. */
static void measure_emulator(struct measurement *measurement)
{
	static const char find[] =
		"command -v qemu-$1 || command -v qemu-$1-static || exit 0; "
		"cd /tmp && echo 'int main(void) { return 0; }' | \"$0\" $EXTRA_CFLAGS -xc - -o probe || exit; "
		"libc=$(\"$0\" -print-file-name=libc.so.6); "
		"for qemu in qemu-$1 qemu-$1-static; do for root in '' \" -L ${libc%/*/*}\"; do "
		"$qemu$root ./probe && echo \"emulator: $qemu$root\" && exit; done; done";
	g_autofree char *cc = image__program(measurement->image, "gcc");
	g_autofree char *cpu =
		text__capture(image__fact(measurement->image, "target"), "^(arm(?:eb)?|[^-]*)");
	g_autoptr(GString) machine = g_string_new(cpu);

	g_string_replace(machine, "powerpc", "ppc", 1);
	measure_fact(measurement, "emulator", "^emulator: (.*)",
		     STRV("sh", "-c", find, cc, machine->str));
}

static void measure_packages(struct measurement *measurement)
{
	g_autofree char *lacks =
		g_strdelimit(ask(measurement, READ_IF_THERE(LACKS_FILE)), "\n", ' ');

	set(measurement, "lacks", "(.*)", lacks);
	measurement->doubtful |=
		!packages__measure(measurement->sandbox, measurement->image->packages);
}

/* *@certain is set if the facts may be kept for later runs. */
static bool measure(struct image *image, const struct engine *engine, bool *certain, GError **error)
{
	struct container container = { .image = image, .user = USER_IMAGE };
	struct measurement measurement = {
		.sandbox = sandbox__start(engine, &container, PROBE_SECONDS, NULL, error),
		.image = image,
	};
	g_autofree char *trouble = NULL;
	enum sandbox_state state;

	if (!measurement.sandbox)
		return false;
	measure_environment(&measurement);
	measure_compilers(&measurement);
	measure_target(&measurement);
	measure_tools(&measurement);
	if (image__has(image, "CROSS_COMPILE"))
		measure_emulator(&measurement);
	measure_packages(&measurement);
	state = sandbox__stop(measurement.sandbox, error);
	trouble = measurement.trouble;
	*certain = !measurement.doubtful;
	if (state == SANDBOX_LIVE)
		return !trouble || bad_machine(error, "its %s", trouble);
	return state != SANDBOX_LOST && bad_machine(error, "its tools did not finish answering");
}

/* Can this host run what the image's compiler makes? That is the host's fact too, so not stored. */
static bool is_native(const struct image *image)
{
	return machine__runs(self__host()->machine, image__fact(image, "target")) ||
	       !image__has(image, "CROSS_COMPILE");
}

void facts__measure(struct image *image, const struct engine *engine, const char *cache)
{
	g_autofree char *dir = g_build_filename(cache, FACTS_DIR, NULL);
	g_autofree char *path = g_strdup_printf("%s/%s.json", dir, image->id);
	g_autoptr(json_t) stored = json__load(path, NULL);
	g_autoptr(json_t) all =
		json_pack("{sO sO}", "facts", image->facts, "packages", image->packages);
	g_autoptr(GError) error = NULL;
	bool certain = false;

	if (json__string(json_object_get(stored, "facts"), "path")) {
		json_object_update_recursive(all, stored);
	} else if (!measure(image, engine, &certain, &error) ||
		   (certain && !(file__make_dir(dir, &error) && json__save(all, path, &error)))) {
		image->problem = text__one_line(error->message);
		return;
	}
	json_object_set_new(image->facts, "native", json_string(is_native(image) ? "yes" : "no"));
	if (image__is_native(image))
		json_object_del(image->facts, "emulator");
}
