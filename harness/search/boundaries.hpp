#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "emu/image/image.hpp"
#include "harness/model/number_set.hpp"

namespace doppel {

/// The numbers that are written in some code.
struct Constants {
  std::set<std::int32_t> integers;
  std::set<double> floats;
};

/// Those of the code at `entry`, up to `stops`, and of the functions that it calls directly.
Constants constants_in(const emu::Image& image, Address entry, const std::set<Address>& stops);

/// The allowed values at which code most often goes wrong, as bits. No value is listed twice.
struct Boundaries {
  Boundaries(const NumberSet& numbers, const Constants& written);

  std::vector<std::uint64_t> edges;      ///< Zero, the ends of the domain and their neighbours.
  std::vector<std::uint64_t> constants;  ///< The code's own, their neighbours and negations.
  std::vector<std::uint64_t> powers;     ///< The same for powers of two; for floats, halves too.
};

}  // namespace doppel
