#pragma once

#include "harness/pairing/pairing.hpp"

namespace doppel::diff {

/// Pairs the globals and the function pointers that have no names in common, from how paired
/// functions use them. Where functions contradict each other, the majority wins, so that the one
/// which uses the wrong global diverges.
void infer_pairs(Pairing& pairing, std::uint32_t jobs);

}  // namespace doppel::diff
