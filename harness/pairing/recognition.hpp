#pragma once

#include "harness/pairing/pairing.hpp"

namespace doppel::diff {

/// An original usually has its C runtime linked in, with no names, where the rebuilt file imports
/// it. This finds such functions by running them against the models of those that the other build
/// calls. It also drops a function that only has the name of one.
void recognise_runtime(Pairing& pairing);

}  // namespace doppel::diff
