/* For app/queue alone. A script refuses to run while its queue has expired leases, is in an old
 * format, or needs repair. The operation then drives lua/upkeep.lua, a bounded step a call, and is
 * sent again. Operations that wait together share the steps. */
#pragma once

#include "queue/queue.h"

void upkeep_then_retry(queue_call *);
