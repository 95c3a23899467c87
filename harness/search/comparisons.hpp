#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "emu/trace/trace.hpp"
#include "harness/probes/probes.hpp"

namespace doppel {

/// Two values whose order or equality decides what some code does.
struct Comparison {
  enum class Kind : std::uint8_t {
    order,     ///< `left` with `right`.
    bits,      ///< `left`, which is some value under `mask`, with zero.
    sign,      ///< `left` with the most negative number, which has no opposite.
    floating,  ///< The bits of two doubles.
  };

  std::uintptr_t site = 0;  ///< An address in the original or in the port.
  bool in_port = false;
  Kind kind = Kind::order;
  bool is_unsigned = false;
  bool is_equality = false;  ///< The code only asks whether they are equal.
  bool is_term = false;      ///< See `term_at`.
  std::uint32_t size = 4;
  std::uint64_t left = 0, right = 0;
  std::uint64_t mask = 0;
  std::size_t step = 0;           ///< In the trace.
  std::vector<Address> branches;  ///< Those that it decided, `setcc` and its kin too.

  /// An operand as a number.
  [[nodiscard]] long double number(std::uint64_t bits) const;
  [[nodiscard]] std::uint64_t all_bits() const { return ~std::uint64_t{0} >> (64 - 8 * size); }
  [[nodiscard]] bool same_place(const Comparison& other) const {
    return site == other.site && in_port == other.in_port && kind == other.kind;
  }
  /// "17 with 18".
  [[nodiscard]] std::string describe() const;
};

/// In the order in which they ran. With `only`, just those at that instruction.
std::vector<Comparison> comparisons_in(const emu::Trace& trace, Address only = {});
std::vector<Comparison> comparisons_in(const std::vector<PortCompare>& log);
/// Compilers test `a == 1 && b == 2` as `((a ^ 1) | (b ^ 2)) == 0`, where no flag shows either
/// half. If the step could be such a half, this is the comparison that it stands for.
std::optional<Comparison> term_at(const emu::Trace& trace, std::size_t step);

}  // namespace doppel
