#pragma once

#include <initializer_list>

namespace doppel::internal {

/// Called at start-up by the source file that doppel_add_bindings() generates.
bool configure_suite(const char* corpus, std::initializer_list<const char*> original_folders);

}  // namespace doppel::internal
