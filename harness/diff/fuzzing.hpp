#pragma once

#include "harness/diff/check.hpp"
#include "harness/support/children.hpp"

namespace doppel::diff {

/// Goes on with libFuzzer where a check has ended, guided by the edges of both builds. Cases that
/// run new code are saved in `seeds`. After `seconds`, or at a divergence, it calls `finish`, which
/// has to end the process.
[[noreturn]] void fuzz(PairCheck& check, double seconds, std::uint64_t seed,
                       const std::filesystem::path& seeds,
                       const std::function<void(const char* error)>& finish);

}  // namespace doppel::diff
