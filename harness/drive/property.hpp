#pragma once

#include "doppel/internal/assertions.hpp"
#include "harness/drive/check.hpp"

namespace doppel {

/// Has RapidCheck test that the port agrees with the original on `options.cases` random cases, and
/// shrink one on which it does not. Cases that are out of domain are discarded, and too many of
/// them make the result inconclusive. Code that never ran is noted: only `check` searches for it.
/// Throws Error without the binary.
CheckResult check_property(Session& session, const CheckOptions& options);

}  // namespace doppel
