/* What several headers declare. */
#pragma once

#define NULL ((void *)0)
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2

typedef unsigned long size_t;
typedef long ssize_t, off_t, off64_t, time_t, clock_t, suseconds_t, blksize_t, blkcnt_t, intptr_t;
typedef unsigned long dev_t, ino_t, nlink_t;
typedef unsigned int mode_t, uid_t, gid_t, id_t, useconds_t;
typedef int pid_t, clockid_t, wchar_t;

struct timespec { time_t tv_sec; long tv_nsec; };
