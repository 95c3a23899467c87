#pragma once

#include "doppel/convention.hpp"
#include "harness/pairing/pairing.hpp"

namespace doppel::diff {

/// How the two builds of a function take their arguments, as far as their code shows.
struct Signature {
  struct Argument {
    Both<Location> location;
    std::uint8_t size = 0;      ///< The bytes that both builds use; 0 if either uses none.
    std::uint32_t read = 0;     ///< If it is a pointer, how far from it they are known to read,
    std::uint32_t written = 0;  ///< and to write.
  };

  /// Where argument dword `index` is, even past those that the code shows.
  [[nodiscard]] Location location_of(std::uint32_t index, Build build) const;
  /// The argument dword that is `offset` bytes from ESP at the entry.
  [[nodiscard]] std::uint32_t index_at(std::uint32_t offset, Build build) const;

  std::vector<Argument> arguments;  ///< A dword each.
  Both<std::uint32_t> register_count{};
  /// The arguments from this one on are only reached through their address, so they may not exist.
  std::uint32_t fixed_count = 0;
  bool may_take_more = false;       ///< It is variadic, or not all of its code was followed.
  bool conventions_differ = false;  ///< So the order of the registers is a guess.
  /// A compiler has removed or changed parameters of a `static` function, so only its callers can
  /// be compared.
  bool is_rewritten = false;
};

Signature signature_of(const Pairing& pairing, PairId function);

/// The other ways in which the builds' registers could stand for the arguments.
std::vector<Signature> other_orders(const Signature& signature);

}  // namespace doppel::diff
