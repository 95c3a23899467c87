#pragma once

#include "harness/world/schema.hpp"

namespace doppel {

/// Lets each pointer, other than the `distinct` scalars, also point to earlier objects that are
/// like its own. Callers do pass one object twice, and then the order of loads and stores matters.
void add_aliases(Schema& schema, const std::set<std::uint32_t>& distinct);

}  // namespace doppel
