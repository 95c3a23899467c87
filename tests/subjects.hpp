#pragma once

#include "harness/bind/project.hpp"

namespace doppel {

/// The bindings that are linked into this program, with their usual files.
inline const Project& linked_project() {
  static const Project project(registered_suite());
  return project;
}

inline Subject subject_named(std::string_view name) { return linked_project().subject(name); }

}  // namespace doppel
