/* A real Redis for a group of tests, and for each test an event loop and a client. */
#pragma once

#include "base/clock.h"
#include "redis/redis.h"

#include <event2/event.h>
#include <hiredis/hiredis.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { PATIENCE_MS = 30000 };

static char folder[] = "/tmp/tidings-XXXXXX", socket_path[64];
static pid_t redis_process;
static redisContext *admin;
static struct event_base *base;
static redis *client;

#define RUN_UNTIL(condition)                                         \
    for (int64_t limit_ms = clock_ms() + PATIENCE_MS; !(condition);) \
    run_once(limit_ms)

static inline void run_once(int64_t limit_ms)
{
    assert_true(clock_ms() < limit_ms);
    event_base_loop(base, EVLOOP_ONCE);
}

static inline void tell_redis(const char *command)
{
    redisReply *reply = redisCommand(admin, command, NULL);
    assert_true(reply && reply->type != REDIS_REPLY_ERROR);
    freeReplyObject(reply);
}

static inline long info_number(const char *name)
{
    redisReply *reply = redisCommand(admin, "INFO everything");
    const char *found = strstr(reply->str, name);
    long number = found ? strtol(found + strlen(name), NULL, 10) : 0;
    freeReplyObject(reply);
    return number;
}

static inline int start_server(void **state)
{
    (void)state;
    snprintf(socket_path, sizeof socket_path, "%s/redis.sock", mkdtemp(folder));
    if (!(redis_process = fork())) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execlp("redis-server", "redis-server", "--port", "0", "--unixsocket", socket_path, "--dir",
               folder, "--save", "", "--logfile", "/dev/null", NULL);
        _exit(1);
    }
    for (int64_t limit_ms = clock_ms() + PATIENCE_MS; clock_ms() < limit_ms; usleep(5000)) {
        admin = redisConnectUnix(socket_path);
        if (!admin->err)
            return 0;
        redisFree(admin);
    }
    return -1;
}

static inline int stop_server(void **state)
{
    (void)state;
    redisFree(admin);
    kill(redis_process, SIGKILL);
    waitpid(redis_process, NULL, 0);
    unlink(socket_path);
    return rmdir(folder);
}

static inline int open_client(void **state)
{
    (void)state;
    char url[80];
    snprintf(url, sizeof url, "unix://%s", socket_path);
    tell_redis("FLUSHALL");
    tell_redis("SCRIPT FLUSH");
    tell_redis("CONFIG RESETSTAT");
    tell_redis("ACL SETUSER default allchannels");
    base = event_base_new();
    client = redis_open(base, slice_of(url), SLICE("test"));
    return 0;
}

static inline int close_client(void **state)
{
    (void)state;
    kill(redis_process, SIGCONT);
    if (client)
        redis_close(client);
    event_base_free(base);
    return 0;
}
