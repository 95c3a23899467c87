#pragma once

#include <set>

#include "harness/world/schema.hpp"

namespace doppel {

/// Watches the program's variables that are tied to no global. A port's store to one of them is an
/// effect that the original does not have, and that no outcome would show.
class PortVariables {
 public:
  explicit PortVariables(const Schema& schema);

  /// Notes those that have changed since the last look.
  void look();
  /// The bytes that each look compares.
  [[nodiscard]] std::size_t size() const { return size_; }

  std::set<std::string> written;  ///< Names.

 private:
  struct Watched {
    std::string name;
    const std::uint8_t* start;
    std::vector<std::uint8_t> bytes;
  };

  std::vector<Watched> watched_;
  std::size_t size_ = 0;
};

}  // namespace doppel
