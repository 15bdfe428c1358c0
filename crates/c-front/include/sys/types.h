/* The types of system calls. */
#pragma once

#include <__gallop/types.h>
