#pragma once

#include "base/slice.h"

bool write_all(int descriptor, slice bytes);
