#pragma once

#include "harness/world/world.hpp"

namespace doppel {

/// Rewrites an outcome so that it no longer shows the order of allocations, nor what was freed.
///
/// Blocks move to where they would be had they been allocated in the order in which the outcome
/// first points to them; blocks that leaked come last. A freed block is dropped, or emptied if
/// something still points to it. `freed` is left with the case's own objects, by address.
Outcome in_heap_order(const World& world, Outcome outcome);

}  // namespace doppel
