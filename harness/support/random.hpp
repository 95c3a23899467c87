#pragma once

#include <cstdint>
#include <string_view>

namespace doppel {

/// Scrambles a number. Saved cases rely on it for their noise, so it must not change.
constexpr std::uint64_t mix(std::uint64_t number) {
  const auto product = static_cast<__uint128_t>(number) * (number ^ 0xE7037ED1A0B428DB);
  return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
}

/// The same goes for this.
constexpr std::uint64_t hash_of(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char letter : text) hash = (hash ^ static_cast<std::uint8_t>(letter)) * 0x100000001B3;
  return hash;
}

/// A number below `bound`, from 64 random bits. A bound of 0 stands for 2^64.
constexpr std::uint64_t scale(std::uint64_t bits, std::uint64_t bound) {
  return bound == 0 ? bits
                    : static_cast<std::uint64_t>(static_cast<__uint128_t>(bits) * bound >> 64);
}

/// The wyrand generator: one multiplication a number, and the same sequence everywhere.
class Random {
 public:
  static constexpr std::uint64_t step = 0xA0761D6478BD642F;

  explicit Random(std::uint64_t seed) : state_(mix(seed + step)) {}

  std::uint64_t next() { return mix(state_ += step); }
  std::uint64_t below(std::uint64_t bound) { return scale(next(), bound); }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }
  template <class Items>
  auto& pick(Items& items) {
    return items[below(items.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace doppel
