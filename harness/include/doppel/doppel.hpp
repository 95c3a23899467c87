#pragma once

/// All that a file of bindings needs. docs/bindings.md is the guide.

#include "doppel/callee.hpp"
#include "doppel/convention.hpp"
#include "doppel/crt.hpp"
#include "doppel/domain.hpp"
#include "doppel/guest.hpp"
#include "doppel/inputs.hpp"
#include "doppel/original.hpp"
#include "doppel/routine.hpp"
#include "doppel/way_out.hpp"
