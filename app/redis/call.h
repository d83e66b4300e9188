/* One command for Redis, from when it is built until it is answered. */
#pragma once

#include "redis/resp.h"

#include <sys/queue.h>

typedef TAILQ_HEAD(call_queue, redis_call) call_queue;

struct redis_call {
    redis *client;
    const redis_script *script; /* NULL for a plain command, which only reads */
    const char *command;        /* such a command, if it is built like a script's call */
    redis_callback *callback;   /* NULL once it has been answered */
    void *context;

    buffer bytes;       /* the subject's stem, room for the head, then keys and arguments */
    size_t stem_length; /* of PREFIX:KIND-NAME */
    size_t body_offset; /* where the keys start */
    size_t key_count;
    size_t word_count;    /* keys and arguments */
    size_t counted_bytes; /* its share of the client's `open_bytes` */

    int slot;           /* 0 outside a cluster */
    bool visits_all;    /* goes on to the next master after each success */
    bool is_refused;    /* too many calls were open */
    bool is_sent;       /* Redis may have it, and has not replied */
    bool is_asking;     /* follows an ASK redirection */
    bool missed_script; /* its last reply was NOSCRIPT */
    int redirections;
    int losses;      /* connections lost under it */
    uint64_t ticket; /* its place among the commands sent to its node */

    int64_t deadline_ms;
    call_queue *queue;
    TAILQ_ENTRY(redis_call) in_queue, by_age;
};

/* A plain command for the master of `slot`, to be given to redis_send. */
redis_call *call_plain(redis *, int slot, const slice *words, size_t count);

/* Appends PREFIX:KIND-NAME, which is the subject's channel and the start of its keys. */
void subject_add_stem(buffer *out, const redis *, redis_subject);

/* Writes EVALSHA and what follows it before the keys; returns where the command starts. */
size_t call_write_head(redis_call *);

/* The same command with the script's source in place of its digest. */
void call_add_as_eval(buffer *out, const redis_call *);

/* Takes the call out of any queue that it is in, and puts it at the end of `queue` if given. */
void call_move(redis_call *, call_queue *queue);

/* Calls back, if that is still to do, and frees the call unless a reply to it is awaited. */
void call_finish(redis_call *, const redis_value *, const fault *why);

/* Finishes a call that will get no reply, with the fault that says whether it may have written. */
void call_give_up(redis_call *, const char *reason);
