#pragma once

#include <set>
#include <string>
#include <string_view>

namespace doppel::draft {

/// Hands out distinct C++ identifiers, whatever text a binary or a user suggests.
class Identifiers {
 public:
  /// "Actor::MoveTo" gives "actor_move_to". `fallback` stands in for text with no letters.
  std::string take(std::string_view text, std::string_view fallback);

 private:
  std::set<std::string> taken_;
};

}  // namespace doppel::draft
