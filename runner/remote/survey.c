#include "remote/survey.h"

#include "model/image.h"
#include "util/interrupt.h"
#include "util/text.h"

struct visit {
	struct host *host;
	const GPtrArray *images;
	GThread *thread;
	json_t *answer;
	GError *error;
};

/*
 * Those that it has are used. It builds only the native twin of an image that cross-compiles for
 * it.
 */
static json_t *ask_for_images(const GPtrArray *images, const char *machine)
{
	json_t *wanted = json_object();

	for_each(const struct image, image, images) {
		const char *cross = strstr(image->name, "-x-");
		g_autofree char *name = g_strndup(
			image->name, cross ? (size_t)(cross - image->name) : strlen(image->name));

		if (cross && machine__runs(machine, image__fact(image, "target")))
			json_object_set_new(wanted, name, json_true());
		else if (!cross && !json_object_get(wanted, name))
			json_object_set_new(wanted, name, json_false());
	}
	return json_pack("{so}", "images", wanted);
}

static gpointer pay_visit(gpointer data)
{
	struct visit *visit = data;
	struct host *host = visit->host;
	g_auto(link_t) link = { 0 };

	if (!link__open(&link, host, &visit->error))
		return NULL;
	host->slots = host->slots ?:
				    (unsigned int)MAX(
					    json_integer_value(json_object_get(link.hello, "cpus")), 1);
	if (link__foreign_machine(&link))
		host->machine = json__line(link.hello, "machine");
	if (host->machine && visit->images) {
		wire__send(&link.wire, ask_for_images(visit->images, host->machine), NULL);
		visit->answer = link__receive(&link, &visit->error);
	}
	return NULL;
}

static void add_images(GPtrArray *images, const struct host *host, const json_t *found)
{
	json_t *json;
	size_t i;

	if (!json_array_size(found))
		say("%s is %s, and has none of these images; type \"dm images build\" there",
		    host->name, host->machine);
	json_array_foreach(found, i, json) {
		struct image *image = image__from_json(json);

		if (image)
			text__set(&image->name, g_strconcat(image->name, "-", host->machine, NULL));
		if (!image || images__find(images, image->name)) {
			image__free(image);
			continue;
		}
		image->row = ((struct image *)images->pdata[images->len - 1])->row + 1;
		json_object_set_new(image->facts, "host", json_string(host->name));
		g_ptr_array_add(images, image);
	}
}

bool survey(const GPtrArray *hosts, GPtrArray *images, GError **error)
{
	g_autofree struct visit *visits = g_new0(struct visit, hosts->len + 1);
	struct visit *visit = visits;

	for_each(struct host, host, hosts) {
		if (host->queues)
			continue;
		*visit = (struct visit){ .host = host, .images = images };
		visit->thread = g_thread_new("survey", pay_visit, visit);
		visit++;
	}
	for (visit = visits; visit->host; visit++)
		g_thread_join(visit->thread);
	for (visit = visits; visit->host; visit++) {
		if (visit->answer)
			add_images(images, visit->host, json_object_get(visit->answer, "images"));
		json_decref(visit->answer);
		if (!visit->error)
			continue;
		visit->host->problem = text__one_line(visit->error->message);
		if (!*error && g_error_matches(visit->error, DM_ERROR, DM_ERROR_INPUT))
			g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "%s: %s", visit->host->name,
				    visit->host->problem);
		else if (!interrupted(NULL))
			say("%s is left out: %s", visit->host->name, visit->host->problem);
		g_error_free(visit->error);
	}
	return !*error && !interrupted(error);
}
