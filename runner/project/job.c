#include "project/job.h"

#include <sys/statvfs.h>

#define FULL_BYTES (1 << 20)

void job__fail(struct job *job, const char *format, ...)
{
	g_autofree char *text = text__of_arguments(format);

	log__line(job->log, text);
	g_ptr_array_add(job->record->causes, cause__new(text, NULL, 0));
	if (job->record->status != STATUS_FAIL)
		record__set_verdict(job->record, STATUS_FAIL, "%s", text);
}

void job__set_error(struct job *job, const GError *error)
{
	record__set_error(job->record, error->message);
}

void job__report_panic(struct job *job)
{
	g_autofree char *panic = sandbox__take_panic(job->sandbox);

	if (panic)
		record__set_verdict(job->record, STATUS_FAIL, "outside any test: %s", panic);
}

void job__report_full_disk(struct job *job, const char *dir)
{
	struct statvfs disk;

	if (!statvfs(dir, &disk) && disk.f_blocks &&
	    (disk.f_bavail * disk.f_frsize < FULL_BYTES || (disk.f_files && !disk.f_favail)))
		record__set_error(job->record, "the cache's disk is full: No space left on device");
}

bool job__image_words(struct job *job, const char *name, GPtrArray *args)
{
	g_autoptr(GError) error = NULL;

	if (strings__split(args, image__fact(job->cell->image, name), &error))
		return true;
	record__set_verdict(job->record, STATUS_ERROR, "the image's %s: %s", name, error->message);
	return false;
}

bool job__source_has(const struct job *job, const char *name)
{
	g_autofree char *path = file__beneath(job->source, name);

	return path;
}

char *cell__missing_compiler(const struct cell *cell)
{
	g_autofree char *program = image__program(cell->image, cell->compiler);

	if (compiler__is_clang(cell->compiler) && image__has(cell->image, "NO_CLANG"))
		return g_strdup("the image sets NO_CLANG, to have no clang builds");
	if (!image__has(cell->image, cell->compiler))
		return g_strdup_printf("the image has no %s", program);
	return NULL;
}
