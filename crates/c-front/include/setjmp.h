/* Non-local jumps. __builtin_setjmp calls setjmp with room for five words, so it must use no more. */
#pragma once

typedef long jmp_buf[5], sigjmp_buf[5];

int setjmp(jmp_buf);
int _setjmp(jmp_buf);
int sigsetjmp(sigjmp_buf, int);
_Noreturn void longjmp(jmp_buf, int);
_Noreturn void _longjmp(jmp_buf, int);
_Noreturn void siglongjmp(sigjmp_buf, int);

#define setjmp setjmp
