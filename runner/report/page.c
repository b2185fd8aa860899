#include "report/page.h"

void markup(FILE *out, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_markup_vprintf_escaped(format, args);
	va_end(args);
	fputs(text, out);
}

static void print_part(const char *tag, const char *text, FILE *out)
{
	fprintf(out, "<%s>%s</%s>\n", tag, text, tag);
}

/* The policy lets the page run its own script and no other, and fetch nothing. */
void page__begin(const char *title, FILE *out)
{
	g_autofree char *style = file__read_shipped("runner/report/page.css", NULL);
	g_autofree char *script = file__read_shipped("runner/report/page.js", NULL);
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autofree char *hash = NULL;
	guint8 digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(sum, (const guchar *)(script ?: ""), -1);
	g_checksum_get_digest(sum, digest, &size);
	hash = g_base64_encode(digest, size);
	markup(out,
	       "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	       "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	       "<meta http-equiv=\"Content-Security-Policy\" "
	       "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
	       "<title>%s</title>\n",
	       hash, title);
	print_part("style", style ?: "", out);
	print_part("script", script ?: "", out);
	fputs("</head>\n<body>\n", out);
}

void page__end(FILE *out)
{
	fputs("</body>\n</html>\n", out);
}

void page__begin_panel(const struct run *run, char kind, size_t index, const char *section,
		       const char *name, FILE *out)
{
	g_autofree char *source = source__title(&run->plan->source);
	g_autofree char *date = run__date(run->id);

	markup(out,
	       "<section class=\"panel\" id=\"%c%zu\"><nav><a href=\"#%s\">← %s</a><small>%s, %s</small></nav>",
	       kind, index, section, name, source, date);
}

void page__command(const char *command, FILE *out)
{
	markup(out, "<pre class=\"command\">%s</pre>\n", command);
}

char *page__run_link(const char *id, bool later)
{
	return g_markup_printf_escaped(" <a rel=\"%s\" href=\"../%s/" RUN_PAGE "\">%s</a>",
				       later ? "next" : "prev", id,
				       later ? "Next run →" : "← Previous run");
}

void page__badge(enum status status, const char *label, FILE *out)
{
	static const char *const signs[STATUS_COUNT] = {
		[STATUS_SKIP] = "–",
		[STATUS_PASS] = "✓",
		[STATUS_ERROR] = "!",
		[STATUS_FAIL] = "✗",
	};

	markup(out, "<span class=\"%s\">%s%s%s</span>", status__name(status), signs[status],
	       *label ? " " : "", label);
}
