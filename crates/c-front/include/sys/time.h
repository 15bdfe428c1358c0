/* Times in microseconds. */
#pragma once

#include <__gallop/types.h>

struct timeval { time_t tv_sec; suseconds_t tv_usec; };

int gettimeofday(struct timeval *restrict, void *restrict);
int utimes(const char *, const struct timeval[2]);
