#pragma once

#include <deque>
#include <filesystem>

#include "harness/model/declarations.hpp"

namespace doppel {

/// Everything that a program's bindings have declared.
struct Suite {
  /// Throws Error, with a suggestion, if there is none.
  [[nodiscard]] const Routine& find(std::string_view name) const;
  /// The routines that match any name, glob or original's name, in order of name; all for none.
  [[nodiscard]] std::vector<const Routine*> select(const std::vector<std::string>& patterns) const;
  [[nodiscard]] const Original& original_of(const Routine& routine) const;
  /// The routine that a saved case names. A raw input belongs to the one whose folder it is in.
  /// Throws Error if there is none.
  [[nodiscard]] std::string routine_of_case(const std::filesystem::path& file) const;

  std::deque<Original> originals;
  std::deque<Routine> routines;
  std::deque<CalleeDeclaration> callees;
  std::filesystem::path corpus;  ///< As given to doppel_add_suite().
  std::vector<std::filesystem::path> original_folders;
};

/// Where bindings put themselves before `main`. Only a program's entry point reads it from here.
Suite& registered_suite();

}  // namespace doppel
