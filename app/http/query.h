/* The query string. Before a handler runs it has been decoded and held against the route's list. */
#pragma once

#include "http/request.h"

/* Percent-decodes into memory that the request owns. Absent after a bad escape. */
slice url_decode(request *, slice text, bool plus_is_space);

bool query_parse(request *, slice query, fault *why);

/* Fails on a parameter that is not among the space-separated `names`. */
bool query_check_names(const request *, const char *names, fault *why);

/* Absent if the parameter is. It may hold any bytes. */
slice query_text(const request *, const char *name);

void query_remove(request *, const char *name);

/* These leave `value` as it is when the parameter is absent. */
bool query_integer(const request *, const char *name, int64_t low, int64_t high, int64_t *value,
                   fault *why);
bool query_time(const request *, const char *name, int64_t low, int64_t high, int64_t *ms,
                fault *why); /* a fraction is rounded */
bool query_boolean(const request *, const char *name, bool *value, fault *why);

/* A URL for a reply: the base path and "/COLLECTION", then "/NAME" and "/ACTION" if present. */
void url_add_path(buffer *url, const request *, const char *collection, const char *action);
void url_add_parameter(buffer *url, const char *name, slice value);

/* Adds the request's own parameters, but for those among the space-separated `except`. */
void url_keep_parameters(buffer *url, const request *, const char *except);
