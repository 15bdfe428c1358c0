/* The times of files. */
#pragma once

#include <__gallop/types.h>

struct utimbuf { time_t actime, modtime; };

int utime(const char *, const struct utimbuf *);
