/* Cuts the input of `put` into items, however it arrives in pieces. It holds one item at a time. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"
#include "base/units.h"

typedef enum {
    SPLIT_JSON,  /* objects, one after another or in arrays */
    SPLIT_LINES, /* keys as text: ended by LF, CRLF or CR, less byte-order marks and blank lines */
    SPLIT_NULL,  /* keys as exact bytes */
} split_mode;

/* Four times the largest value, not counting white space, leaves room for base64 and escapes. */
enum { MAX_ITEM_BYTES = MIB };

/* Gets an item as checked and stripped JSON, with the line on which it began, or under SPLIT_NULL
 * its number. False stops the splitter. */
typedef bool item_handler(void *context, slice item, size_t line);

/* Says why a line is no key, or gives NULL. */
typedef const char *line_judge(slice line, bool is_first);

/* Set the first four members, and zero the others. */
typedef struct {
    split_mode mode;
    item_handler *on_item;
    void *context;
    line_judge *judge_line; /* under SPLIT_LINES, if it is not NULL */

    fault why;   /* FAULT_NONE if it was the handler that stopped it */
    size_t line; /* of the current item, and so of a fault */
    slice stray; /* if the fault is text between items: that, to the end of the piece */
    bool has_items;

    size_t line_breaks;
    buffer text, item;
    size_t depth;
    bool in_array, in_string, is_escaped, in_space;
    char last;          /* byte; in JSON, the last outside a string that was not white space */
    size_t mark_length; /* how much of a byte-order mark has been seen between items */
} splitter;

bool splitter_feed(splitter *, slice bytes);
bool splitter_finish(splitter *);
void splitter_free(splitter *);

/* Appends an item. `value` is checked JSON, or absent. */
void item_write(buffer *out, slice key, slice value);
