#pragma once

#include "emu/analysis/usage.hpp"

namespace doppel::emu {

/// Whether a function belongs to the compiler or to the C runtime, and so is nothing that a port
/// replaces. It goes by the function's name, by what it does to its caller's frame or the x87
/// stack, and by the first instructions of those that Microsoft ships in assembly.
bool is_runtime_helper(UsageAnalysis& analysis, Address function);

}  // namespace doppel::emu
