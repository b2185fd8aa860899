/* What classic dm leaves behind it. A failure here is said, and changes no exit status. */
#pragma once

#include "analyze/verdict.h"

/* Write dm.log/summary and dm.log/IMAGE, having moved the last ones to dm.log.old. */
void classic__write_logs(const struct verdict *verdict);

/* Mail the summary to the addresses in ~/.dm.destination, if there is that file. */
void classic__mail(const struct verdict *verdict);
