#pragma once

#include <functional>

#include "emu/trace/trace.hpp"
#include "harness/world/world.hpp"

namespace doppel {

/// Names the undeclared global that an outcome depends on, with the line that declares it. `trace`
/// is of a run with garbage in all of them. `matters` tries garbage in some bytes alone.
std::string explain_undeclared_read(World& world, const emu::Trace& trace,
                                    const std::function<bool(AddressRange)>& matters);

}  // namespace doppel
