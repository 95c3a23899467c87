#pragma once

#include <map>
#include <string>

#include "harness/world/schema.hpp"

namespace doppel {

/// A hash for each part of a binding that the original's outcomes depend on, by the part's name.
using Fingerprint = std::map<std::string, std::string>;

/// The ranges of numbers are left out: a recorded outcome stays true when they change.
Fingerprint fingerprint_of(const Schema& schema, const Original& original);

}  // namespace doppel
