/* The lines for `put` that make a listed item again. Most items need one. An item that collects
 * needs one for each of its values, and a schedule may need two. */
#pragma once

#include "cli/spool.h"

/* Says what is wrong, if anything is. The item must have been listed with its place. */
bool restore_spool_item(spool *lines, slice item);
