#pragma once

#include "harness/pairing/pairing.hpp"

namespace doppel::diff {

/// The instructions of a function, without those of the paired functions that it jumps to, and
/// without those that follow a call which never returns.
std::vector<const emu::Instruction*> own_code(const Pairing& pairing, Build build,
                                              Address function);

/// The paired functions that only one build of `function` calls. The other has likely inlined them.
std::set<PairId> inlined_callees(const Pairing& pairing, PairId function);

}  // namespace doppel::diff
