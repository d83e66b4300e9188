/* For app/queue alone: how a script's answer gets back to its operations. */
#pragma once

#include "queue/queue.h"

/* A gate_kind's `answer`. Each operation reads the whole answer, or in a merged call its element.
 */
void script_answer(gate_ticket *first, const redis_value *, const fault *why);

/* A merged call has written nothing, for a reason that may concern only some of its operations. So
 * each goes again alone, and gets an answer of its own. */
void script_separate(gate_ticket *first);
