/* A verdict on each commit of the series by itself. */
#pragma once

#include "gate/gate.h"

/* In the shape of the JSON report's gate.patches, in the order of the series. */
json_t *patches__judge(struct gate *gate);
