#include "report/classic.h"

#include "report/logs.h"

#define LOG_DIR "dm.log"
#define OLD_LOG_DIR "dm.log.old"
#define DEFAULT_MAILER "msmtp -a gmail"
#define MAIL_SECONDS 120

/* Of the image @row, or the summary if that is NULL. */
static bool write_log(const struct report *report, const struct image_verdict *row, GError **error)
{
	g_autofree char *path = g_build_filename(LOG_DIR, row ? row->image->name : "summary", NULL);
	FILE *file = fopen(path, "we");

	if (!file)
		return file__error(path, error);
	if (row) {
		for_each(const struct cell_verdict, cell, row->cells)
			logs__print(report->run, cell->cell, LOG_UNCACHED, file);
	} else {
		report__text(report, file);
	}
	return !fclose(file) || file__error(path, error);
}

static bool write_logs(const struct report *report, GError **error)
{
	if (g_file_test(LOG_DIR, G_FILE_TEST_EXISTS)) {
		file__remove_tree(OLD_LOG_DIR);
		if (rename(LOG_DIR, OLD_LOG_DIR))
			return file__error(OLD_LOG_DIR, error);
	}
	/* The working directory is often the top of a kernel tree. */
	if (!file__make_dir(LOG_DIR, error) ||
	    !g_file_set_contents(LOG_DIR "/.gitignore", "*\n", -1, error) ||
	    !write_log(report, NULL, error))
		return false;
	for_each(const struct image_verdict, row, report->verdict->images) {
		if (!write_log(report, row, error))
			return false;
	}
	return true;
}

void classic__write_logs(const struct report *report)
{
	/* A lock of the working directory would leave a file in the user's tree. */
	g_autofree char *state = g_build_filename(g_get_user_state_dir(), "dm", NULL);
	g_autoptr(file_lock) turn G_GNUC_UNUSED =
		file__make_dir(state, NULL) ? file__lock(state) : NULL;
	g_autoptr(GError) error = NULL;

	if (!write_logs(report, &error))
		say("%s; the run is still in %s", error->message, report->run->dir);
}

static bool send(const struct report *report, const GPtrArray *command, GError **error)
{
	g_autoptr(FILE) message = tmpfile();

	if (!message)
		return file__error("a temporary file", error);
	report__text(report, message);
	if (fseek(message, 0, SEEK_SET))
		return file__error("a temporary file", error);
	return process__feed(strings__strv(command), message, MAIL_SECONDS, error);
}

GStrv classic__addresses(GError **error)
{
	g_autofree char *path = g_build_filename(g_get_home_dir(), ".dm.destination", NULL);
	g_autofree char *text =
		g_file_test(path, G_FILE_TEST_EXISTS) ? file__read_text(path, error) : g_strdup("");
	g_auto(GStrv) lines = text ? text__lines(text) : NULL;
	g_autofree char *joined = text ? g_strjoinv(" ", lines) : NULL;

	return text ? text__split(joined, ", \t") : NULL;
}

static bool mail(const struct report *report, GError **error)
{
	g_autoptr(GPtrArray) command = strings__new(NULL);
	g_auto(GStrv) addresses = classic__addresses(error);

	if (!addresses || !addresses[0])
		return addresses;
	if (!strings__split(command, g_getenv("DM_MAIL_CMD") ?: DEFAULT_MAILER, error))
		return false;
	if (!command->len)
		return true;
	for_each_string(address, addresses) {
		if (address[0] == '-')
			return bad_input(error, "\"%s\" in ~/.dm.destination is no address",
					 address);
		strings__add(command, address);
	}
	return send(report, command, error);
}

void classic__mail(const struct report *report)
{
	g_autoptr(GError) error = NULL;

	mail(report, &error);
	if (error)
		say("the summary was not mailed: %s (DM_MAIL_CMD sets the command)",
		    error->message);
}
