/* An HTTP request to a remote, and what came of it. One call serves many requests in turn. */
#pragma once

#include "cli/remote.h"

#include <curl/curl.h>

enum { LONGEST_SILENCE_MS = 15000, LONGEST_RETRY_AFTER_MS = 10 * 60 * 1000 };

typedef enum {
    CALL_ANSWERED,
    CALL_FAILED,  /* an outage: the same request may succeed later, and may have been carried out */
    CALL_REFUSED, /* repeating it would not help */
} call_outcome;

typedef struct {
    remote *server;
    CURL *curl;
    CURLSH *pool;       /* holds its connection, which no other call shares */
    int64_t pool_cuts;  /* the server's `cuts` when the pool was made */
    int64_t silence_ms; /* for how long a connection may carry nothing, beyond a request's wait */
    struct curl_slist *headers;
    buffer body;     /* filled by the caller before a POST */
    buffer received; /* the reply as it came */
    buffer reply;    /* the same, checked and stripped, if it is a JSON object */
    bool takes_text; /* a reply need not be JSON */
    long status;
    int64_t retry_after_ms; /* how long a failed reply asked us to stay away, or 0 */
    bool has_sent_body;     /* in this attempt */
    bool is_in_doubt;       /* an attempt was sent whose outcome is not known */
    char problem[600];
    char curl_problem[CURL_ERROR_SIZE];
} call;

void call_open(call *, remote *);
void call_close(call *);

/* Gets a path of the server's, which may hold the reply for `wait_ms`. */
void call_prepare_get(call *, slice path, int64_t wait_ms);

/* Posts `body` to a route, such as "ack", of the remote. */
void call_prepare_post(call *, const char *route, int64_t wait_ms);

/* The same with PATCH. */
void call_prepare_patch(call *, const char *route);

/* Gives the prepared request an Idempotency-Key, so that it is carried out once however often it
 * is sent. */
void call_make_repeatable(call *);

/* Comes before each attempt at the prepared request. */
void call_begin(call *);

/* Judges a transfer that has ended, and sets `problem` unless it was answered. */
call_outcome call_finish(call *, CURLcode);

/* How long to wait after CALL_FAILED. Retry-After counts for at most `longest_ms`. */
int64_t call_pause_ms(const call *, int64_t longest_ms);

/* Sends the prepared request until it is answered or refused, or the outage has lasted too long. */
bool call_perform(call *);

/* A member of the reply, or absent. */
slice call_member(const call *, const char *name);

/* The elements of an array in the reply, for json_next_element(); none if it is not there. */
slice call_elements(const call *, const char *name);
