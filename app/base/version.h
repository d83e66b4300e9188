#pragma once

#define TIDINGS_VERSION "1.1.0"
