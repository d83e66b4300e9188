/* What must be right before redis_open, and can be known without connecting. */
#pragma once

#include "base/fault.h"
#include "config/settings.h"

/* Checks the URL, and reads the files for TLS, for this process and those that it forks. A failure
 * changes nothing, and its detail never holds the password. */
bool redis_prepare(const settings *, fault *why);
