/* What every file outside this folder needs. Each header of dm's leads here. */
#pragma once

#include "util/clock.h"
#include "util/fields.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/lease.h"
#include "util/lines.h"
#include "util/listing.h"
#include "util/log.h"
#include "util/process.h"
#include "util/self.h"
#include "util/strings.h"
#include "util/terminal.h"
#include "util/text.h"
#include "util/unpack.h"
