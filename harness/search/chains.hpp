#pragma once

#include "harness/world/schema.hpp"

namespace doppel {

/// The links of a list that is too long for its pointers to reach its end by chance.
struct Chain {
  std::vector<const Scalar*> links;

  /// Makes the first `count` links point on, and the next one null.
  void set_length(Case& values, std::size_t count) const {
    for (std::size_t index = 0; index < std::min(count + 1, links.size()); ++index)
      links[index]->set(values, index < count ? 1 : 0);
  }
};

std::vector<Chain> long_chains(const Schema& schema);

}  // namespace doppel
