/* OpenSSL between a socket and hiredis, which has no TLS of its own before 1.0. */
#pragma once

#include "redis/connection/url.h"

struct redisReader;

typedef struct {
    slice authorities; /* in place of the system's */
    slice certificate;
    slice key; /* if it is not in the certificate's file */
} tls_files;

/* Reads the files, any of which may be absent, for all sessions that this process and those that it
 * forks start from now on. After a failure, what was loaded before stays in force. */
bool tls_load(const tls_files *, fault *why);

typedef struct tls_session tls_session;
typedef enum { TLS_DONE, TLS_AWAITS_INPUT, TLS_AWAITS_ROOM, TLS_FAILED } tls_progress;

/* The URL and the address must outlast the session. */
tls_session *tls_new(int descriptor, const redis_url *, const redis_address *);
void tls_free(tls_session *);

/* Whether the handshake is over, and the server has proved to be the one that was meant. */
bool tls_is_established(const tls_session *);

void tls_queue(tls_session *, slice bytes);

/* Goes on with the handshake, and only after it with what is queued. */
tls_progress tls_send(tls_session *, fault *why);

/* Feeds the reader with all that has come. Only once established. */
tls_progress tls_receive(tls_session *, struct redisReader *, fault *why);

#define PLAIN_PORT_ADVICE "for a plain port, start the URL with redis in place of rediss"
#define SERVER_CLOSED "Server closed the connection" /* hiredis's words for the same */
