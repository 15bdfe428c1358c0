/* The floating-point environment. The rounding mode is fixed, and exceptions are not reported. */
#pragma once

#define FE_TONEAREST 0
#define FE_ALL_EXCEPT 0

int fegetround(void);
int feclearexcept(int);
int fetestexcept(int);
