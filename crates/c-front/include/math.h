/* Mathematics. */
#pragma once

typedef float float_t;
typedef double double_t;

#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VALL __builtin_huge_vall()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define FP_ILOGB0 (-__INT_MAX__ - 1)
#define FP_ILOGBNAN FP_ILOGB0
#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling MATH_ERRNO

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define isgreater(x, y) __builtin_isgreater(x, y)
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#define isless(x, y) __builtin_isless(x, y)
#define islessequal(x, y) __builtin_islessequal(x, y)
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)

#define __GALLOP_MATH(T, S) \
    T acos##S(T), asin##S(T), atan##S(T), cos##S(T), sin##S(T); \
    T tan##S(T), acosh##S(T), asinh##S(T), atanh##S(T), cosh##S(T); \
    T sinh##S(T), tanh##S(T), exp##S(T), exp2##S(T), expm1##S(T); \
    T log##S(T), log10##S(T), log1p##S(T), log2##S(T), logb##S(T); \
    T cbrt##S(T), fabs##S(T), sqrt##S(T), erf##S(T), erfc##S(T); \
    T lgamma##S(T), tgamma##S(T), ceil##S(T), floor##S(T), nearbyint##S(T); \
    T rint##S(T), round##S(T), trunc##S(T); \
    T atan2##S(T, T), hypot##S(T, T), pow##S(T, T), fmod##S(T, T), remainder##S(T, T); \
    T copysign##S(T, T), nextafter##S(T, T), fdim##S(T, T), fmax##S(T, T), fmin##S(T, T); \
    T ldexp##S(T, int), scalbn##S(T, int); \
    long lrint##S(T), lround##S(T); \
    long long llrint##S(T), llround##S(T); \
    int ilogb##S(T); \
    T frexp##S(T, int *); \
    T modf##S(T, T *); \
    T scalbln##S(T, long); \
    T remquo##S(T, T, int *); \
    T nan##S(const char *); \
    T nexttoward##S(T, long double); \
    T fma##S(T, T, T);

__GALLOP_MATH(double, )
__GALLOP_MATH(float, f)
__GALLOP_MATH(long double, l)
#undef __GALLOP_MATH
