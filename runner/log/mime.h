/* Reads a log that may have been saved as mail: one message, or an mbox. */
#pragma once

#include "util/util.h"

/*
 * Pass each line at @fd to @consume. If the input begins with the headers of a mail, the lines are
 * those of its decoded bodies and attachments. Long stretches that have no sign of a cause or a
 * test are left out. It fails if it cannot write its temporary files.
 */
bool mime__read_lines(int fd, line_consumer *consume, void *data, GError **error);
