/* More functions on strings. */
#pragma once

typedef unsigned long size_t;
#define NULL ((void *)0)

int strcasecmp(const char *, const char *);
int strncasecmp(const char *, const char *, size_t);
int ffs(int);
