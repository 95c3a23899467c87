#pragma once

/// What triage shows about a group's smallest case.

#include <string>
#include <vector>

#include "harness/explain/causes.hpp"

namespace doppel {

/// A hex diff of the buffer or array that differs, or the two lists of calls side by side. Empty
/// if the difference is a single value.
Lines compare_in_full(Pair& pair, const Case& values);

/// The original's last instructions behind the differing value, in the order that they ran, with
/// their operands. The one at `blamed` is among them, and marked.
Lines trace_lines(Pair& pair, const Case& values, Address blamed);

/// What to change for the nearest case that agrees, and the branch on which the two part.
Lines nearest_agreeing(Pair& pair, const Case& values);

/// The kind of mistake, if every finding of the group supports one; else empty.
std::string hint_for(const Pair& pair, const Group& group);

}  // namespace doppel
