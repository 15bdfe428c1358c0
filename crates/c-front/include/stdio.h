/* Streams. */
#pragma once

#include <__gallop/types.h>

typedef struct __gallop_file FILE;
typedef struct { off_t __offset; } fpos_t;

#define EOF (-1)
#define BUFSIZ 8192
#define FILENAME_MAX 4096
#define FOPEN_MAX 16
#define L_tmpnam 20
#define TMP_MAX 238328
#define P_tmpdir "/tmp"
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2

extern FILE *stdin, *stdout, *stderr;
#define stdin stdin
#define stdout stdout
#define stderr stderr

int remove(const char *);
int rename(const char *, const char *);
FILE *tmpfile(void);
char *tmpnam(char *);

FILE *fopen(const char *restrict, const char *restrict);
FILE *freopen(const char *restrict, const char *restrict, FILE *restrict);
FILE *fdopen(int, const char *);
FILE *popen(const char *, const char *);
int fclose(FILE *);
int pclose(FILE *);
int fflush(FILE *);
int fileno(FILE *);
void setbuf(FILE *restrict, char *restrict);
int setvbuf(FILE *restrict, char *restrict, int, size_t);
void flockfile(FILE *);
void funlockfile(FILE *);

int printf(const char *restrict, ...);
int vprintf(const char *restrict, __builtin_va_list);
int fprintf(FILE *restrict, const char *restrict, ...);
int vfprintf(FILE *restrict, const char *restrict, __builtin_va_list);
int sprintf(char *restrict, const char *restrict, ...);
int vsprintf(char *restrict, const char *restrict, __builtin_va_list);
int snprintf(char *restrict, size_t, const char *restrict, ...);
int vsnprintf(char *restrict, size_t, const char *restrict, __builtin_va_list);
int asprintf(char **restrict, const char *restrict, ...);
int vasprintf(char **restrict, const char *restrict, __builtin_va_list);
int scanf(const char *restrict, ...);
int vscanf(const char *restrict, __builtin_va_list);
int fscanf(FILE *restrict, const char *restrict, ...);
int vfscanf(FILE *restrict, const char *restrict, __builtin_va_list);
int sscanf(const char *restrict, const char *restrict, ...);
int vsscanf(const char *restrict, const char *restrict, __builtin_va_list);

int fgetc(FILE *);
int getc(FILE *);
int getc_unlocked(FILE *);
int getchar(void);
int ungetc(int, FILE *);
char *fgets(char *restrict, int, FILE *restrict);
ssize_t getline(char **restrict, size_t *restrict, FILE *restrict);
size_t fread(void *restrict, size_t, size_t, FILE *restrict);
int fputc(int, FILE *);
int putc(int, FILE *);
int putchar(int);
int fputs(const char *restrict, FILE *restrict);
int puts(const char *);
size_t fwrite(const void *restrict, size_t, size_t, FILE *restrict);

int fgetpos(FILE *restrict, fpos_t *restrict);
int fsetpos(FILE *, const fpos_t *);
int fseek(FILE *, long, int);
int fseeko(FILE *, off_t, int);
long ftell(FILE *);
off_t ftello(FILE *);
void rewind(FILE *);

void clearerr(FILE *);
int feof(FILE *);
int ferror(FILE *);
void perror(const char *);
