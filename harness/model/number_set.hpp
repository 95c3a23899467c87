#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "doppel/domain.hpp"
#include "doppel/internal/type.hpp"

namespace doppel {

using internal::Type;

/// The values that one number may take. A value is passed around as its bits, zero-extended.
///
/// Inside, a value is its *rank*: an unsigned number that sorts as the values do. That gives
/// signed, unsigned and floating types one kind of interval.
class NumberSet {
 public:
  struct Interval {
    std::uint64_t low, high;  ///< Ranks, both included.
    auto operator<=>(const Interval&) const = default;
  };

  /// Throws Error if the domain does not suit the type. `name` is for that message.
  NumberSet(Type::Kind kind, std::uint32_t size, const Domain& domain = {},
            std::string_view name = {});

  [[nodiscard]] std::uint64_t mask() const { return ~std::uint64_t{0} >> (64 - 8 * size); }
  [[nodiscard]] bool is_float() const { return kind == Type::Kind::floating; }
  [[nodiscard]] std::uint64_t rank(std::uint64_t bits) const;
  [[nodiscard]] std::uint64_t bits_at(std::uint64_t rank) const;
  [[nodiscard]] long double number(std::uint64_t bits) const;
  /// Rounds a float; wraps an integer.
  [[nodiscard]] std::uint64_t bits_of(long double number) const;

  /// The NaN that x86 itself produces. It is the only one that is generated, because which of two
  /// NaNs an operation passes on is not something that C++ source decides.
  [[nodiscard]] std::uint64_t nan() const { return size == 4 ? 0xFFC00000 : 0xFFF8ULL << 48; }
  [[nodiscard]] bool contains(std::uint64_t bits) const;
  /// `bits` if it is allowed, or else some value that is.
  [[nodiscard]] std::uint64_t fit(std::uint64_t bits) const;
  /// The allowed value nearest to zero.
  [[nodiscard]] std::uint64_t simplest() const { return simplest_; }
  [[nodiscard]] bool takes_any_bits() const { return allowed[0] == Interval{0, mask()}; }
  [[nodiscard]] bool is_fixed() const {
    return allowed.size() == 1 && allowed[0].low == allowed[0].high;
  }

  [[nodiscard]] std::string format(std::uint64_t bits) const;
  /// Any value of the type, allowed or not: decimal, or hex for the bits.
  [[nodiscard]] std::optional<std::uint64_t> parse(std::string_view text) const;

  auto operator<=>(const NumberSet&) const = default;

  Type::Kind kind;
  std::uint32_t size;
  std::vector<Interval> allowed;  ///< Sorted and apart.
  std::vector<Interval> usual;    ///< As declared; most values are drawn from these.
  bool unrestricted = false;

 private:
  [[nodiscard]] Interval whole() const;

  std::uint64_t simplest_ = 0;
};

}  // namespace doppel
