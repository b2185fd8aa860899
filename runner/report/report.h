/* Each report is a pure function of a stored run. */
#pragma once

#include "analyze/verdict.h"

void report__text(const struct verdict *verdict, FILE *out);
void report__markdown(const struct verdict *verdict, FILE *out);
void report__json(const struct verdict *verdict, FILE *out);

/* The first line of the text report, without "Subject: ". */
char *report__subject(const struct run *run);

/* @status as in a table, padded to @width, and in colour if @out is a terminal. */
void report__status(FILE *out, enum status status, const char *label, int width);
