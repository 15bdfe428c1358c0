/* Memory that lasts until the function returns. */
#pragma once

#include <__gallop/types.h>

#define alloca(size) __builtin_alloca(size)
