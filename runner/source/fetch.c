#include "source/fetch.h"

#include <curl/curl.h>

#include "cache/cache.h"

#define TRIES 3
#define STALL_SECONDS 30L
#define GIGABYTES_MAX 2
#define HTTP_OK 200
#define HTTP_NOT_MODIFIED 304

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

/* The headers that tell one version of a file from another. */
static const char *const validators[] = { "etag", "last-modified", "content-length", NULL };

struct transfer {
	const char *url, *name;
	FILE *file; /* NULL for a HEAD request */
	struct curl_slist *conditions;
	json_t *headers; /* the validators of the last response, and a digest of its "url" */
	time_t date;
	curl_off_t bytes;
	long status;
	bool stored;
	CURLcode result;
	char message[CURL_ERROR_SIZE];
};

static size_t on_header(char *data, size_t size G_GNUC_UNUSED, size_t length, void *context)
{
	struct transfer *transfer = context;
	g_autofree char *line = text__printable(data, (gssize)length);
	g_auto(GStrv) parts = g_strsplit(line, ":", 2);
	g_autofree char *key = g_ascii_strdown(parts[0] ?: "", -1);

	if (g_str_has_prefix(key, "http/"))
		json_object_clear(transfer->headers);
	else if (parts[0] && parts[1] && !strcmp(key, "date"))
		transfer->date = curl_getdate(parts[1], NULL);
	else if (parts[0] && parts[1] && g_strv_contains(validators, key))
		json_object_set_new(transfer->headers, key, json_string(g_strstrip(parts[1])));
	return length;
}

static int on_progress(void *context, curl_off_t total, curl_off_t now,
		       curl_off_t up_total G_GNUC_UNUSED, curl_off_t up_now G_GNUC_UNUSED)
{
	struct transfer *transfer = context;

	if (transfer->file && now != transfer->bytes) {
		g_autofree char *bar = terminal__bar(total ? (double)now / (double)total : 0);

		terminal__status("%s %.1f MB of %s", bar, (double)now / 1e6, transfer->name);
	}
	transfer->bytes = MAX(now, total) >> 30 >= GIGABYTES_MAX ? -1 : now;
	return transfer->bytes < 0 || interrupted(NULL);
}

/*
 * Only one thread at a time fetches, so libcurl may set itself up at its first handle. By default
 * it follows a redirect only to HTTP or FTP, never to a file.
 */
static void perform(struct transfer *transfer)
{
	g_autoptr(CURL) curl = curl_easy_init();
	const char *authorities = g_getenv("SSL_CERT_FILE");
	const char *url = NULL;
	g_autofree char *digest = NULL;

	transfer->message[0] = '\0';
	curl_easy_setopt(curl, CURLOPT_URL, transfer->url);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "dm");
	if (authorities && *authorities)
		curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
	curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 20L);
	curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, STALL_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->conditions);
	curl_easy_setopt(curl, CURLOPT_NOBODY, (long)!transfer->file);
	if (transfer->file)
		curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer->file);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->message);
	transfer->result = curl_easy_perform(curl);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer->status);
	/*
	 * Two targets of a redirect may have the same date and size, so the final URL is compared
	 * too.
	 */
	curl_easy_getinfo(curl, CURLINFO_EFFECTIVE_URL, &url);
	digest = digest__of(STRV(url));
	json_object_set_new(transfer->headers, "url", json_string(digest));
	terminal__clear_status();
}

/* A certificate that cannot be verified has a code of its own, and is not tried again. */
static bool worth_retrying(const struct transfer *transfer)
{
	switch (transfer->result) {
	case CURLE_HTTP_RETURNED_ERROR:
		return transfer->status >= 500 || transfer->status == 408 ||
		       transfer->status == 429;
	case CURLE_COULDNT_CONNECT:
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_GOT_NOTHING:
	case CURLE_HTTP2:
	case CURLE_HTTP2_STREAM:
	case CURLE_HTTP3:
	case CURLE_OPERATION_TIMEDOUT:
	case CURLE_PARTIAL_FILE:
	case CURLE_QUIC_CONNECT_ERROR:
	case CURLE_RECV_ERROR:
	case CURLE_SEND_ERROR:
	case CURLE_SSL_CONNECT_ERROR:
		return true;
	default:
		return false;
	}
}

static bool download(struct transfer *transfer, const char *path, GError **error)
{
	for (unsigned int try = 1;; try++) {
		transfer->file = fopen(path, "we");
		if (!transfer->file)
			return file__error(path, error);
		perform(transfer);
		if (fclose(transfer->file) || transfer->result == CURLE_WRITE_ERROR)
			return bad_machine(error, "%s cannot be written; is the disk full?", path);
		if (interrupted(error))
			return false;
		if (transfer->result == CURLE_OK)
			return true;
		if (transfer->bytes < 0)
			return bad_input(error, "it is larger than %d GB", GIGABYTES_MAX);
		if (try == TRIES || !worth_retrying(transfer))
			break;
		g_usleep((gulong)try * G_USEC_PER_SEC);
	}
	return bad_input(
		error, "%s%s",
		transfer->result == CURLE_PARTIAL_FILE ? "the download was cut short: " : "",
		*transfer->message ? transfer->message : curl_easy_strerror(transfer->result));
}

static void add_condition(struct transfer *transfer, const char *header, const char *value)
{
	g_autofree char *line = value ? g_strconcat(header, ": ", value, NULL) : NULL;

	if (line)
		transfer->conditions = curl_slist_append(transfer->conditions, line);
}

/*
 * Is the file with the validators @known still the server's? If-Modified-Since would say so too
 * when an older file has been put in its place, so it is only for servers that refuse HEAD.
 */
static bool is_unchanged(struct transfer *transfer, const json_t *known)
{
	const char *modified;

	perform(transfer);
	if (transfer->result != CURLE_OK || transfer->status != HTTP_OK) {
		add_condition(transfer, "If-None-Match", json__string(known, "etag"));
		if (!transfer->conditions)
			add_condition(transfer, "If-Modified-Since",
				      json__string(known, "last-modified"));
		return false;
	}
	modified = json__string(transfer->headers, "last-modified");
	if ((modified || json__string(transfer->headers, "etag")) &&
	    json_equal(known, transfer->headers))
		return true;
	/*
	 * Wait until the second of the file's time stamp has passed, so that any later change has a
	 * later time.
	 */
	if (modified && labs(transfer->date - curl_getdate(modified, NULL)) <= 1)
		g_usleep(G_USEC_PER_SEC);
	return false;
}

/* The validators of the download at @path, if it is as it was when they were stored in @notes. */
static json_t *read_validators(const char *path, const char *notes)
{
	g_autoptr(json_t) json = json__load(notes, NULL);
	g_autofree char *digest = json ? digest__of_file(path) : NULL;

	if (!digest || g_strcmp0(digest, json__string(json, "digest")) != 0)
		return NULL;
	return json_incref(json_object_get(json, "validators"));
}

static bool write_validators(const char *path, const char *notes, json_t *headers, GError **error)
{
	g_autofree char *digest = digest__of_file(path);
	g_autoptr(json_t) json = json_pack("{ss? sO}", "digest", digest, "validators", headers);

	return json__save(json, notes, error);
}

static bool refresh(struct transfer *transfer, const char *path, const char *cache, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, error);
	g_autofree char *part = scratch ? g_build_filename(scratch, "download", NULL) : NULL;
	g_autofree char *notes = g_strconcat(path, ".json", NULL);
	g_autofree char *dir = g_path_get_dirname(path);
	g_autoptr(json_t) known = read_validators(path, notes);

	if (!scratch)
		return false;
	cache__touch(path);
	cache__touch(notes);
	if (is_unchanged(transfer, known))
		return true;
	if (!download(transfer, part, error))
		return false;
	if (transfer->status == HTTP_NOT_MODIFIED && transfer->conditions) {
		if (!g_strcmp0(json__string(known, "url"), json__string(transfer->headers, "url")))
			return true;
		g_clear_pointer(&transfer->conditions, curl_slist_free_all);
		if (!download(transfer, part, error))
			return false;
	}
	transfer->stored = true;
	unlink(notes);
	return file__make_dir(dir, error) && (!rename(part, path) || file__error(path, error)) &&
	       write_validators(path, notes, transfer->headers, error);
}

char *fetch(const char *url, const char *name, const char *cache, bool *fresh, GError **error)
{
	g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1);
	g_autofree char *path = g_build_filename(cache, CACHE_DOWNLOADS, key, NULL);
	g_autoptr(json_t) headers = json_object();
	struct transfer transfer = { .url = url, .name = name, .headers = headers };
	bool ok = text__matches_any(STRV("http://*", "https://*"), url) ||
		  bad_input(error,
			    "a URL must be http://HOST/PATH, https://HOST/PATH or file:///PATH");

	ok = ok && refresh(&transfer, path, cache, error);
	*fresh |= transfer.stored;
	curl_slist_free_all(transfer.conditions);
	return ok ? g_steal_pointer(&path) : NULL;
}

void fetch__forget(const char *path)
{
	g_autofree char *notes = g_strconcat(path, ".json", NULL);

	unlink(notes);
	unlink(path);
}
