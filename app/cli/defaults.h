/* The flags of `put` that stand for fields, such as --group. An item's own field goes first. */
#pragma once

#include "base/buffer.h"
#include "cli/options.h"

/* Writes them as a JSON object. Says what is wrong, if anything is. */
bool defaults_write(buffer *out, const options *);

/* Appends the item, which is a checked JSON object, with the defaults that it lacks. */
void defaults_apply(buffer *out, slice item, slice defaults);
