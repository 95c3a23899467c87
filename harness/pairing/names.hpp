#pragma once

#include "harness/pairing/pairing.hpp"

namespace doppel::diff {

struct NameMatch {
  std::vector<Counterparts> pairs;  ///< By their address in the original, and without sizes.
  std::vector<Unpaired> unpaired;
  Both<std::map<Address, RuntimeCopy>> runtime;
};

/// Pairs symbols by their spelling, then by their plain name. A name that either program has twice
/// needs its source file too, and is never guessed.
NameMatch match_names(Binary& original_binary, Binary& rebuilt_binary);

/// The name that `diff` knows a function of the C runtime by, whichever way a toolchain spells it.
/// Empty for any other name.
std::string runtime_name(std::string_view name);

}  // namespace doppel::diff
