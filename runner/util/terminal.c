#include "util/terminal.h"

#include <sys/ioctl.h>

#include "util/text.h"

#define BAR_WIDTH 20
#define ERASE_LINE "\r\033[K"

bool terminal__is_live(FILE *stream)
{
	return isatty(fileno(stream)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool terminal__has_colour(FILE *stream)
{
	const char *no_colour = g_getenv("NO_COLOR");

	return terminal__is_live(stream) && !(no_colour && *no_colour);
}

void terminal__status(const char *format, ...)
{
	struct winsize size = { 0 };
	g_autofree char *line = text__of_arguments(format);
	long width;

	if (!terminal__is_live(stderr))
		return;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	width = (size.ws_col ?: 80) - 1;
	if (g_utf8_strlen(line, -1) > width)
		*g_utf8_offset_to_pointer(line, width) = '\0';
	fprintf(stderr, ERASE_LINE "%s", line);
}

void terminal__clear_status(void)
{
	if (terminal__is_live(stderr))
		fputs(ERASE_LINE, stderr);
}

char *terminal__bar(double fraction)
{
	g_autofree char *filled = g_strnfill((gsize)(CLAMP(fraction, 0, 1) * BAR_WIDTH), '#');

	return g_strdup_printf("[%-*s]", BAR_WIDTH, filled);
}

/* As with git, less leaves a short text on the screen. The user's $PAGER is a line for a shell. */
pager *pager__open(void)
{
	static const char command[] =
		"export LESS=\"${LESS-FRX}\"; "
		"PAGER=${PAGER-$(command -v less || command -v more)}; eval \"${PAGER:-cat}\"; [ $? != 127 ] || cat";
	FILE *out =
		terminal__is_live(stdout) ? popen(command, "we") : NULL; /* NOLINT(cert-env33-c) */

	if (!out)
		return stdout;
	signal(SIGINT, SIG_IGN); /* it is the pager's */
	signal(SIGPIPE, SIG_IGN);
	return out;
}

void pager__close(pager *out)
{
	if (out != stdout)
		pclose(out);
}
