#pragma once

#define TIDINGS_VERSION "2.0.0"
