#pragma once

#include <stdint.h>

struct event;
struct event_base;

/* Monotonic time, for deadlines and durations. */
int64_t clock_us(void);
int64_t clock_ms(void);

/* The time since 1970. */
int64_t clock_wall_us(void);
int64_t clock_wall_ms(void);

/* Sets a libevent timer to fire after `delay_ms`, or at once if that is not positive. */
void timer_start(struct event *timer, int64_t delay_ms);

/* A libevent loop whose timers keep to the millisecond. By default one of 1 ms takes 4. */
struct event_base *event_loop_new(void);
