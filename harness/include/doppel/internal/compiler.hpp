#pragma once

/// What GCC and Clang spell differently. cmake/compiler.cmake has their options.

#include <string_view>

/// For code that only describes or declares: instrumenting it would slow builds and fuzzing.
#ifdef __clang__
#define DOPPEL_PLAIN __attribute__((no_sanitize("undefined", "coverage")))
#else
#define DOPPEL_PLAIN __attribute__((no_sanitize("undefined"), no_sanitize_coverage))
#endif

// Boost.PFR miscounts the fields of a struct that holds a C array, unless it uses structured
// binding packs. Both compilers have them in C++23, but only Clang says so.
#ifndef BOOST_PFR_USE_CPP26
#define BOOST_PFR_USE_CPP26 1
#endif

namespace doppel::internal {

/// The name of `T` without its scope or its template arguments, from the `__PRETTY_FUNCTION__` of a
/// function template. Saved cases and recordings are keyed by it, so both compilers must agree.
constexpr std::string_view type_name_in(std::string_view signature) {
  std::string_view type = signature.substr(signature.find("T = ") + 4);
  type = type.substr(0, type.find_first_of(";]"));
  // Only GCC names the function or the lambda around a local type.
  for (const std::string_view scope : {")::", ")>::", " const::"}) {
    if (const auto at = type.rfind(scope); at != std::string_view::npos) {
      const auto arguments = type.find('<');
      const bool is_an_argument = arguments < at && type.ends_with('>');
      if (!is_an_argument) type.remove_prefix(at + scope.size());
    }
  }
  type = type.substr(0, type.find('<'));
  return type.substr(type.find_last_of(": ") + 1);
}

}  // namespace doppel::internal
