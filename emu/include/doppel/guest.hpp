#pragma once

/// What a port may use of doppel. Headers only: nothing here links the emulator.

#include "doppel/guest/address.hpp"
#include "doppel/guest/arithmetic.hpp"
#include "doppel/guest/layout.hpp"
#include "doppel/guest/x87.hpp"
