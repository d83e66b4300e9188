/* Whether a master runs scripts on a subject's keys, and lets the user do all that Tidings does. */
#pragma once

#include "redis/check/session.h"

void check_rights(check_session *);
