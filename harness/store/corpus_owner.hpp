#pragma once

/// A corpus is worth what it covers of one binary, so it remembers which.

#include "harness/model/subject.hpp"

namespace doppel {

/// Call it before changing a routine's corpus. Throws Error if that was made with another binary,
/// unless the user has asked to `replace` it. A corpus that does not say is taken to be of
/// `usual_binary`, if there is such a file.
void claim_corpus(const Subject& subject, const std::filesystem::path& usual_binary, bool replace);

}  // namespace doppel
