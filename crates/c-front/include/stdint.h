/* Integer types of given widths. */
#pragma once

typedef signed char int8_t, int_least8_t;
typedef unsigned char uint8_t, uint_least8_t;
typedef short int16_t, int_least16_t;
typedef unsigned short uint16_t, uint_least16_t;
typedef int int32_t, int_least32_t;
typedef unsigned int uint32_t, uint_least32_t;
typedef long int64_t, int_least64_t;
typedef unsigned long uint64_t, uint_least64_t;
typedef signed char int_fast8_t;
typedef unsigned char uint_fast8_t;
typedef long int_fast16_t, int_fast32_t, int_fast64_t, intptr_t, intmax_t;
typedef unsigned long uint_fast16_t, uint_fast32_t, uint_fast64_t, uintptr_t, uintmax_t;

#define INT8_MIN (-0x7f - 1)
#define INT8_MAX 0x7f
#define UINT8_MAX 0xff
#define INT16_MIN (-0x7fff - 1)
#define INT16_MAX 0x7fff
#define UINT16_MAX 0xffff
#define INT32_MIN (-0x7fffffff - 1)
#define INT32_MAX 0x7fffffff
#define UINT32_MAX 0xffffffffU
#define INT64_MIN (-0x7fffffffffffffffL - 1)
#define INT64_MAX 0x7fffffffffffffffL
#define UINT64_MAX 0xffffffffffffffffUL
#define INT_LEAST8_MIN (-0x7f - 1)
#define INT_LEAST8_MAX 0x7f
#define UINT_LEAST8_MAX 0xff
#define INT_LEAST16_MIN (-0x7fff - 1)
#define INT_LEAST16_MAX 0x7fff
#define UINT_LEAST16_MAX 0xffff
#define INT_LEAST32_MIN (-0x7fffffff - 1)
#define INT_LEAST32_MAX 0x7fffffff
#define UINT_LEAST32_MAX 0xffffffffU
#define INT_LEAST64_MIN (-0x7fffffffffffffffL - 1)
#define INT_LEAST64_MAX 0x7fffffffffffffffL
#define UINT_LEAST64_MAX 0xffffffffffffffffUL
#define INT_FAST8_MIN (-0x7f - 1)
#define INT_FAST8_MAX 0x7f
#define UINT_FAST8_MAX 0xff
#define INT_FAST16_MIN (-0x7fffffffffffffffL - 1)
#define INT_FAST16_MAX 0x7fffffffffffffffL
#define UINT_FAST16_MAX 0xffffffffffffffffUL
#define INT_FAST32_MIN (-0x7fffffffffffffffL - 1)
#define INT_FAST32_MAX 0x7fffffffffffffffL
#define UINT_FAST32_MAX 0xffffffffffffffffUL
#define INT_FAST64_MIN (-0x7fffffffffffffffL - 1)
#define INT_FAST64_MAX 0x7fffffffffffffffL
#define UINT_FAST64_MAX 0xffffffffffffffffUL
#define INTPTR_MIN (-0x7fffffffffffffffL - 1)
#define INTPTR_MAX 0x7fffffffffffffffL
#define UINTPTR_MAX 0xffffffffffffffffUL
#define INTMAX_MIN (-0x7fffffffffffffffL - 1)
#define INTMAX_MAX 0x7fffffffffffffffL
#define UINTMAX_MAX 0xffffffffffffffffUL
#define PTRDIFF_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX UINT64_MAX
#define SIG_ATOMIC_MIN INT32_MIN
#define SIG_ATOMIC_MAX INT32_MAX
#define WCHAR_MIN __WCHAR_MIN__
#define WCHAR_MAX __WCHAR_MAX__
#define WINT_MIN 0U
#define WINT_MAX UINT32_MAX

#define INT8_C(value) value
#define UINT8_C(value) value
#define INT16_C(value) value
#define UINT16_C(value) value
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##L
#define UINT64_C(value) value##UL
#define INTMAX_C(value) value##L
#define UINTMAX_C(value) value##UL
