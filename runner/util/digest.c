#include "util/digest.h"

#include <gelf.h>
#include <openssl/evp.h>

struct digest *digest__new(void)
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();

	if (!context || !EVP_DigestInit_ex(context, EVP_sha256(), NULL))
		g_error("OpenSSL has no SHA-256");
	return (struct digest *)context;
}

void digest__free(struct digest *sum)
{
	EVP_MD_CTX_free((EVP_MD_CTX *)sum);
}

char *digest__finish(struct digest *sum)
{
	unsigned char bytes[EVP_MAX_MD_SIZE];
	unsigned int size = 0;
	GString *text = g_string_new(NULL);

	EVP_DigestFinal_ex((EVP_MD_CTX *)sum, bytes, &size);
	for (unsigned int i = 0; i < 2 * size; i++)
		g_string_append_c(text, "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf]);
	return g_string_free(text, false);
}

void digest__bytes(struct digest *sum, const void *bytes, size_t size)
{
	EVP_DigestUpdate((EVP_MD_CTX *)sum, bytes, size);
}

void digest__text(struct digest *sum, const char *text)
{
	digest__bytes(sum, text, strlen(text) + 1);
}

bool digest__contents(struct digest *sum, const char *path, GError **error)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
	g_autofree char *size = NULL;

	if (!file)
		return false;
	size = g_strdup_printf("%zu", g_mapped_file_get_length(file));
	digest__text(sum, size);
	digest__bytes(sum, (g_mapped_file_get_contents(file) ?: ""),
		      g_mapped_file_get_length(file));
	return true;
}

char *digest__of(const char *const *texts)
{
	g_autoptr(digest_t) sum = digest__new();

	for_each_string(text, texts)
		digest__text(sum, text);
	return digest__finish(sum);
}

char *digest__of_bytes(const void *bytes, size_t size)
{
	g_autoptr(digest_t) sum = digest__new();

	digest__bytes(sum, bytes, size);
	return digest__finish(sum);
}

char *digest__of_file(const char *path)
{
	g_autoptr(digest_t) sum = digest__new();

	return digest__contents(sum, path, NULL) ? digest__finish(sum) : NULL;
}

char *digest__of_program(const char *path)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
	g_autoptr(digest_t) sum = digest__new();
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
		digest__bytes(sum, data->d_buf, data->d_size);
		any = true;
	}
	elf_end(elf);
	return any ? digest__finish(sum) : NULL;
}
