#include "util/digest.h"

#include <gelf.h>

void digest__text(GChecksum *sum, const char *text)
{
	g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

bool digest__contents(GChecksum *sum, const char *path, GError **error)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
	g_autofree char *size = NULL;

	if (!file)
		return false;
	size = g_strdup_printf("%zu", g_mapped_file_get_length(file));
	digest__text(sum, size);
	g_checksum_update(sum, (const guchar *)(g_mapped_file_get_contents(file) ?: ""),
			  (gssize)g_mapped_file_get_length(file));
	return true;
}

char *digest__of(const char *const *texts)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

	for_each_string(text, texts)
		digest__text(sum, text);
	return g_strdup(g_checksum_get_string(sum));
}

char *digest__of_file(const char *path)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

	return digest__contents(sum, path, NULL) ? g_strdup(g_checksum_get_string(sum)) : NULL;
}

char *digest__of_program(const char *path)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	Elf *elf = file && elf_version(EV_CURRENT) ? elf_memory(g_mapped_file_get_contents(file),
								g_mapped_file_get_length(file)) :
						     NULL;
	bool any = false;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf_Data *data = elf_rawdata(section, NULL);
		GElf_Shdr header;

		if (!data || !data->d_buf || !gelf_getshdr(section, &header) ||
		    !(header.sh_flags & SHF_ALLOC) || header.sh_type == SHT_NOTE)
			continue;
		g_checksum_update(sum, data->d_buf, (gssize)data->d_size);
		any = true;
	}
	elf_end(elf);
	return any ? g_strdup(g_checksum_get_string(sum)) : NULL;
}
