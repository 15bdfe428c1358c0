/* Files and processes. */
#pragma once

#include <__gallop/types.h>

#define _POSIX_VERSION 200809L
#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2
#define F_OK 0
#define X_OK 1
#define W_OK 2
#define R_OK 4
#define _SC_CLK_TCK 2
#define _SC_PAGESIZE 30
#define _SC_PAGE_SIZE 30
#define _SC_NPROCESSORS_CONF 83
#define _SC_NPROCESSORS_ONLN 84

ssize_t read(int, void *, size_t);
ssize_t write(int, const void *, size_t);
ssize_t pread(int, void *, size_t, off_t);
ssize_t pwrite(int, const void *, size_t, off_t);
off_t lseek(int, off_t, int);
int close(int);
int dup(int);
int dup2(int, int);
int pipe(int[2]);
int isatty(int);
int fsync(int);
int fdatasync(int);
int ftruncate(int, off_t);
int fchown(int, uid_t, gid_t);

int access(const char *, int);
int chdir(const char *);
char *getcwd(char *, size_t);
int link(const char *, const char *);
int symlink(const char *, const char *);
ssize_t readlink(const char *restrict, char *restrict, size_t);
int rmdir(const char *);
int unlink(const char *);

pid_t getpid(void);
uid_t getuid(void);
uid_t geteuid(void);
int getpagesize(void);
long sysconf(int);
unsigned sleep(unsigned);
int usleep(useconds_t);
_Noreturn void _exit(int);
