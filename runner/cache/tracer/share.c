/*
 * Takes a command's files from the donor, which is another cell's build. Its commands are seldom
 * the very same, so this file decides whether a difference can matter. A variable of the
 * environment cannot if nothing that the command read names it, and nor can a compiler's -D.
 */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tracer.h"

#define NAME_BYTES_MAX 63
#define NAMES_BYTES_MAX 4096
#define WORDS_MAX 1024
/* With no limit, the single letters in comments would spell every macro. */
#define PASTED_PIECES_MAX 5
#define DEPFILE_OPTION "-Wp,-MD,"

/* The names in which two commands differ, and which parts of them have been seen as words. */
struct names {
	char text[NAMES_BYTES_MAX]; /* each is followed by a space */
	size_t length;
	bool letters[UCHAR_MAX + 1];
	uint64_t seen[NAMES_BYTES_MAX]; /* by offset in the text, with a bit for each length */
};

static const char word_letters[] =
	"ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz0123456789";

/* The starts of the variables that libc and the programs listed in paths.c read by themselves. */
static const char *const system_variables[] = {
	"PATH=",
	"HOME=",
	"LANG",
	"LC_",
	"TZ",
	"TMP",
	"TEMP",
	"LD_",
	"GLIBC_",
	"POSIXLY_",
	"BASH",
	"ENV=",
	"SHELLOPTS=",
	"IFS=",
	"CDPATH=",
	"PYTHON",
	"SHELLCHECK_",
	"GHC",
	"M4",
	"BISON_",
	"AWK",
	"GAWK",
	"GREP_",
	"GCC_",
	"CCC_",
	"CLANG_",
	"COLLECT_",
	"COMPILER_PATH=",
	"CPATH=",
	"C_INCLUDE_",
	"CPLUS_INCLUDE_",
	"LIBRARY_PATH=",
	"SOURCE_DATE_",
	"PWD=",
	"DEPENDENCIES_",
	"SUNPRO_",
	"GNUTARGET=",
	"LDEMULATION=",
	"AS_",
	"LLVM_OVERRIDE_",
	NULL,
};

/* With these words, a script can reach a variable without naming it. */
#define SHELL_WAYS_IN "env environ ENVIRON eval declare compgen MAKEFLAGS MFLAGS "
#define PYTHON_WAYS_IN "environ environb expandvars setuptools distutils sysconfig "

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Add the name that @text starts with. Returns false if there is none, or no room for it. */
static bool add_name(struct names *names, const char *text)
{
	size_t length = strspn(text, word_letters);

	if (!length || length > NAME_BYTES_MAX || names->length + length + 2 > NAMES_BYTES_MAX)
		return false;
	for (size_t i = 0; i < length; i++) {
		names->letters[(unsigned char)text[i]] = true;
		names->text[names->length++] = text[i];
	}
	names->text[names->length++] = ' ';
	return true;
}

static void note_word(struct names *names, const char *word, size_t length)
{
	const char *end = names->text + names->length;

	for (const char *at = names->text; (at = memmem(at, end - at, word, length)); at++)
		names->seen[at - names->text] |= (uint64_t)1 << length;
}

/* A NUL must follow the text. Comments and strings count, which errs on the safe side. */
static void note_words(struct names *names, const char *text, const char *end)
{
	static bool in_word[UCHAR_MAX + 1];

	for (const char *letter = word_letters; *letter; letter++)
		in_word[(unsigned char)*letter] = true;
	for (register const unsigned char *at = (const void *)text; at < (const unsigned char *)end;
	     at++) {
		const unsigned char *word = at;

		while (names->letters[*at])
			at++;
		if (at > word && !in_word[*at])
			note_word(names, (const char *)word, at - word);
		while (in_word[*at])
			at++;
	}
}

static bool note_file(struct names *names, const char *path)
{
	char whole[PATH_MAX], *text, *end;

	snprintf(whole, sizeof(whole), "%s%s", *path == '/' ? "" : "/proc/self/cwd/", path);
	text = read_whole(whole, &end);
	if (!text)
		return false;
	note_words(names, text, end);
	free(text);
	return true;
}

/* Can any name be made of at most @pieces of the words that were seen? */
static bool is_any_seen(const struct names *names, unsigned int pieces)
{
	unsigned int fewest[NAMES_BYTES_MAX]; /* that make the rest of a name, from each offset */

	for (size_t at = names->length; at--;) {
		/* A digit may come from __LINE__ or __COUNTER__. */
		uint64_t lengths = names->seen[at] | (isdigit(names->text[at]) ? 1 << 1 : 0);

		fewest[at] = names->text[at] == ' ' ? 0 : pieces + 1;
		for (size_t length = 1; length <= NAME_BYTES_MAX && at + length < names->length;
		     length++) {
			if ((lengths >> length & 1) && fewest[at + length] < fewest[at])
				fewest[at] = fewest[at + length] + 1;
		}
		if (fewest[at] <= pieces && (!at || names->text[at - 1] == ' '))
			return true;
	}
	return false;
}

/* A hash of the folder and the system's variables, in any order. */
static uint64_t hash_context(void)
{
	char folder[PATH_MAX] = "";
	uint64_t sum = hash(HASH_START, getcwd(folder, sizeof(folder)) ?: "");

	for (char **set = environ; *set; set++) {
		for (const char *const *start = system_variables; *start; start++)
			sum += starts_with(*set, *start) ? hash(HASH_START, *set) : 0;
	}
	return sum;
}

/* The first item of an offer is its OFFER_COMMAND. */
static char *read_offer(const char *key, char **end)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), TRACER_DIR "/" DONOR_OFFER_PREFIX "%s", key);
	return read_whole(path, end);
}

/* Any command but a compiler's. */

/* Add the variables that the script @ours sets, and the script @theirs does not set alike. */
static bool add_variables(struct names *names, const char *ours, const char *theirs)
{
	for (const char *word = ours; (word = strstr(word, " '")); word++) {
		size_t length = strspn(word + 2, word_letters);
		const char *end = word + 2;

		if (!length || word[2 + length] != '=')
			continue;
		while (*(end = strchrnul(end, '\'')) && starts_with(end, "'\\''"))
			end += strlen("'\\''");
		if (!memmem(theirs, strlen(theirs), word, end + !!*end - word) &&
		    !add_name(names, word + 2))
			return false;
	}
	return true;
}

/* Could the script @text, in Python or else, use one of the @variables? */
static bool may_use(const struct names *variables, bool python, const char *text, const char *end)
{
	static struct names names;

	names = *variables;
	for (const char *way = python ? PYTHON_WAYS_IN : SHELL_WAYS_IN; *way;
	     way = strchr(way, ' ') + 1) {
		if (!add_name(&names, way))
			return true;
	}
	note_words(&names, text, end);
	return is_any_seen(&names, 1);
}

static bool any_script_may_use(const struct names *variables, const char *offer, const char *end)
{
	bool found = false;

	for (const char *item = offer; item < end && !found; item += strlen(item) + 1) {
		char *text_end,
			*text = *item == OFFER_SCRIPT ? read_whole(item + 1, &text_end) : NULL;

		found = text && may_use(variables, !strcmp(strrchr(item, '.') ?: "", ".py"), text,
					text_end);
		free(text);
	}
	return found;
}

bool share_command(const char *script, const char *argv, const char *argv_end)
{
	static struct names variables;
	uint64_t sum = hash_context();
	char key[KEY_SIZE], *offer, *end;
	bool shared;

	for (const char *word = argv; word < argv_end; word += strlen(word) + 1)
		sum = hash(hash(sum, word), "\n");
	sprintf(key, KEY_FORMAT, sum);
	add_event(EVENT_SHARE_KEY, key);
	offer = read_offer(key, &end);
	shared = offer && add_variables(&variables, script, offer) &&
		 add_variables(&variables, offer, script) &&
		 !may_use(&variables, false, argv, argv_end) &&
		 !any_script_may_use(&variables, offer, end) &&
		 take_offer(TRACER_DONOR, offer, end);
	if (shared)
		add_event(EVENT_SHARED, key);
	free(offer);
	return shared;
}

/*
 * A compiler that lists the files that it read. The account of a compilation has a line each for
 * the object's path, the hash of the context and every argument, and after an empty line that list.
 */

static struct {
	pid_t process;
	const char *object, *depfile;
	const char *words[WORDS_MAX];
	size_t count;
	char context[KEY_SIZE];
} compilation;

static bool is_macro_option(const char *word)
{
	return starts_with(word, "-D") || starts_with(word, "-U");
}

/* The compiler itself may act on a name that starts with an underscore. */
static bool add_macro(struct names *names, const char *word)
{
	return is_macro_option(word) && word[2] != '_' && add_name(names, word + 2);
}

/* The donor can have found nothing there, or the offer's inputs would be missing here. */
static bool is_absent_include(const char *word)
{
	return starts_with(word, "-I" TRACER_OUTPUT "/") && !strstr(word, "..") &&
	       access(word + 2, F_OK);
}

static bool is_ahead(const char *word, const char *const *words)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words;
}

/* Add the macros in which @theirs differs. Returns false if it differs in any other way. */
static bool add_macros(struct names *names, const char *const *theirs)
{
	const char *const *ours = compilation.words;

	while (*ours || *theirs) {
		if (*ours && *theirs && !strcmp(*ours, *theirs)) {
			ours++;
			theirs++;
		} else if (*ours && (!*theirs || !is_ahead(*ours, theirs))) {
			if (!add_macro(names, *ours++))
				return false;
		} else if (add_macro(names, *theirs) || is_absent_include(*theirs)) {
			theirs++;
		} else {
			return false;
		}
	}
	return true;
}

/* One option may use the macro of another. */
static void note_values(struct names *names, const char *const *words)
{
	for (; *words; words++)
		note_words(names, strchrnul(*words, '='), strchr(*words, '\0'));
}

/* Would the compilation of which this is the @account, which is cut up, give the same object? */
static bool compiles_alike(char *account)
{
	static const char *theirs[WORDS_MAX];
	static struct names macros;
	size_t count = 0;
	char *word;

	while ((word = strsep(&account, "\n")) && *word && count + 1 < WORDS_MAX)
		theirs[count++] = word;
	if (!account || !word || *word || !add_macros(&macros, theirs))
		return false;
	note_values(&macros, theirs);
	note_values(&macros, compilation.words);
	strsep(&account, ":");
	while (macros.length && (word = strsep(&account, " \n"))) {
		if (*word && strcmp(word, "\\") != 0 && !note_file(&macros, word))
			return false;
	}
	return !is_any_seen(&macros, PASTED_PIECES_MAX);
}

static bool write_depfile(const char *account)
{
	FILE *out = fopen(compilation.depfile, "we");
	bool written = out && fputs(strstr(account, "\n\n") + 2, out) >= 0;

	return out && !fclose(out) && written;
}

static bool take_compilation(void)
{
	char key[KEY_SIZE], *offer, *account, *end;
	bool shared;

	sprintf(key, KEY_FORMAT, hash(HASH_START, compilation.object));
	offer = read_offer(key, &end);
	account = offer ? strdup(offer + 1) : NULL;
	shared = account && compiles_alike(account) && take_offer(TRACER_DONOR, offer, end) &&
		 write_depfile(offer);
	if (shared) {
		add_event(EVENT_SHARED, key);
		add_event(EVENT_COMPILED, offer + 1);
	}
	free(account);
	free(offer);
	return shared;
}

/* A compiler that failed has printed something, after which dm offers none of its work. */
static void tell_compilation(void)
{
	char *account = NULL, *end;
	char *list = compilation.process == getpid() ? read_whole(compilation.depfile, &end) : NULL;
	size_t size;
	FILE *out = list ? open_memstream(&account, &size) : NULL;

	if (out) {
		for (size_t i = 0; i < compilation.count; i++)
			fprintf(out, "%s\n", compilation.words[i]);
		fprintf(out, "\n%s", list);
		if (!fclose(out))
			add_event(EVENT_COMPILED, account);
	}
	free(account);
	free(list);
}

bool is_compilation(const char *argv, const char *end)
{
	const char *last = "";
	bool compiles = false;

	compilation.count = 2;
	for (const char *word = argv; word < end; last = word, word += strlen(word) + 1) {
		if (!*word || *word == '@' || strchr(word, '\n') ||
		    compilation.count + 2 > WORDS_MAX)
			return false;
		compilation.words[compilation.count++] = word;
		compiles |= !strcmp(word, "-c");
		if (!strcmp(last, "-o"))
			compilation.object = word;
		if (starts_with(word, DEPFILE_OPTION))
			compilation.depfile = word + strlen(DEPFILE_OPTION);
	}
	compilation.words[0] = compilation.object;
	compilation.words[1] = compilation.context;
	return compiles && compilation.object && compilation.depfile;
}

bool share_compilation(void)
{
	sprintf(compilation.context, KEY_FORMAT, hash_context());
	add_event(EVENT_COMPILING, "");
	if (take_compilation())
		return true;
	compilation.process = getpid();
	atexit(tell_compilation);
	return false;
}
