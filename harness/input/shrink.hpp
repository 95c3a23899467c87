#pragma once

#include <chrono>
#include <functional>

#include "harness/input/schema.hpp"

namespace doppel {

/// The simplest case that can be reached from `values` through cases that `keeps` accepts, within
/// `limit`. Every case tried is adjusted, and is in the domain if `values` is.
Case shrink(const Schema& schema, Case values, const std::function<bool(const Case&)>& keeps,
            std::chrono::milliseconds limit = std::chrono::seconds(3));

}  // namespace doppel
