#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "emu/memory/arena.hpp"
#include "emu/trace/trace.hpp"

namespace doppel::emu {

/// For an outcome that changes with the garbage: the cause and its cure, if that is a missing
/// argument or a model that is not sure. Else empty. `reader` is the step that took the garbage in.
std::string name_garbage_cause(const Trace& trace, std::optional<std::size_t> reader,
                               const Arena& arena);

}  // namespace doppel::emu
