/* Debian has musl, but no libraries built for it. This lets its glibc builds of hiredis, OpenSSL,
 * libcurl and the rest load under musl, by supplying the names that only glibc has. Tidings itself
 * cannot come to rely on them, since the headers of musl do not declare them. */
/* NOLINTBEGIN: these stand for the C library's own functions, unchecked ones included. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wformat-nonliteral"
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* clang-format off */
#define PRINTS(call) { va_list v; va_start(v, f); int n = call; va_end(v); return n; }
#define NEVER_CALLED(name) void absent_##name(void) __asm__(#name); void absent_##name(void) { abort(); }

char __libc_single_threaded;
void *__memcpy_chk(void *a, const void *b, size_t n, size_t room) { return memcpy(a, b, n); }
void *__memmove_chk(void *a, const void *b, size_t n, size_t room) { return memmove(a, b, n); }
void *__memset_chk(void *a, int c, size_t n, size_t room) { return memset(a, c, n); }
void __explicit_bzero_chk(void *a, size_t n, size_t room) { explicit_bzero(a, n); }
char *__stpcpy_chk(char *a, const char *b, size_t room) { return stpcpy(a, b); }
char *__strcpy_chk(char *a, const char *b, size_t room) { return strcpy(a, b); }
char *__strcat_chk(char *a, const char *b, size_t room) { return strcat(a, b); }
char *__strncpy_chk(char *a, const char *b, size_t n, size_t room) { return strncpy(a, b, n); }
char *__strncat_chk(char *a, const char *b, size_t n, size_t room) { return strncat(a, b, n); }
int __vsnprintf_chk(char *s, size_t n, int flag, size_t room, const char *f, va_list v) { return vsnprintf(s, n, f, v); }
int __vsprintf_chk(char *s, int flag, size_t room, const char *f, va_list v) { return vsprintf(s, f, v); }
int __vasprintf_chk(char **s, int flag, const char *f, va_list v) { return vasprintf(s, f, v); }
int __vfprintf_chk(FILE *out, int flag, const char *f, va_list v) { return vfprintf(out, f, v); }
int __snprintf_chk(char *s, size_t size, int flag, size_t room, const char *f, ...) PRINTS(vsnprintf(s, size, f, v))
int __sprintf_chk(char *s, int flag, size_t room, const char *f, ...) PRINTS(vsprintf(s, f, v))
int __asprintf_chk(char **s, int flag, const char *f, ...) PRINTS(vasprintf(s, f, v))
int __fprintf_chk(FILE *out, int flag, const char *f, ...) PRINTS(vfprintf(out, f, v))
int __printf_chk(int flag, const char *f, ...) PRINTS(vprintf(f, v))
long __fdelt_chk(long descriptor) { return descriptor / 64; }
int __poll_chk(struct pollfd *p, nfds_t n, int ms, size_t room) { return poll(p, n, ms); }
int __register_atfork(void (*a)(void), void (*b)(void), void (*c)(void), void *d) { return pthread_atfork(a, b, c); }
int glibc_fcntl64(int descriptor, int command, long value) __asm__("fcntl64");
int glibc_fcntl64(int descriptor, int command, long value) { return fcntl(descriptor, command, value); }

NEVER_CALLED(arc4random) NEVER_CALLED(arc4random_buf) NEVER_CALLED(pthread_rwlockattr_setkind_np)
NEVER_CALLED(getcontext) NEVER_CALLED(makecontext) NEVER_CALLED(setcontext)
NEVER_CALLED(__res_ninit) NEVER_CALLED(__res_nclose) NEVER_CALLED(res_nsearch)
NEVER_CALLED(__syslog_chk) NEVER_CALLED(_obstack_newchunk) NEVER_CALLED(obstack_vprintf)
    /* clang-format on */
    /* NOLINTEND */
