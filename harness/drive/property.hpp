#pragma once

#include "harness/drive/check.hpp"

namespace doppel {

/// For `CheckOptions::run_random`: has RapidCheck test that the sides agree on `cases` random
/// cases, and shrink one on which they do not. Cases that are not compared are discarded.
void run_as_property(Checker& checker);

}  // namespace doppel
