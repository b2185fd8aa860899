/* A cell's logs, as "dm log" and dm.log/ have them. */
#pragma once

#include "store/run.h"

/*
 * Write @cell's logs to @out, and the verdict of each step that did not pass. If @brief, the long
 * log of tests that were cached gives place to the command that shows it.
 */
void logs__print(const struct run *run, const struct cell *cell, bool brief, FILE *out);
