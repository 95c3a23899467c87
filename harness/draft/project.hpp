#pragma once

#include <filesystem>
#include <vector>

#include "harness/draft/draft.hpp"

namespace doppel::draft {

/// Adds a draft to the project in `folder`, which it starts if need be, and returns the files it
/// wrote. `inputs` are the binary and its names. No file is ever replaced: if the routine's own is
/// there already, it throws Error and writes nothing.
std::vector<std::filesystem::path> add_to_project(const std::filesystem::path& folder,
                                                  const Draft& draft,
                                                  const std::vector<std::filesystem::path>& inputs);

}  // namespace doppel::draft
