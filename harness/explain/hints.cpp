#include <algorithm>
#include <cmath>

#include "emu/support/format.hpp"
#include "harness/explain/evidence.hpp"

namespace doppel {
namespace {

using emu::Op;
using Kind = emu::Mutant::Kind;

constexpr const char* rounds_toward_zero =
    "rounding: the original rounds toward zero, as / does; the port rounds down, as >> does";
constexpr const char* rounds_down =
    "rounding: the original rounds down, as >> does; the port rounds toward zero, as / does";

/// Whether the code at `address` is a compiler's correction of a negative number before a shift,
/// like the `add` of `cdq; and edx, 31; add eax, edx; sar eax, 5`.
bool corrects_a_negative(const emu::Image& image, Address address) {
  const auto first = emu::decode(image.from(address), address);
  if (!first) return false;
  if (!first->is(Op::add, Op::sub, Op::lea, Op::cmovcc) || first->operands.size() != 2 ||
      first->operands[1].kind == emu::Operand::Kind::immediate) {
    return false;
  }
  emu::StateSet value = emu::state_of(first->operands[0].reg);
  std::optional<emu::Instruction> next = first;
  for (int turn = 0; turn < 4 && next->flow == emu::Flow::next; ++turn) {
    next = emu::decode(image.from(next->next()), next->next());
    if (!next) break;
    if ((next->reads & value) == 0) continue;
    if (next->op != Op::mov) return next->op == Op::sar;
    value |= next->writes;
  }
  return false;
}

std::string hint_from_change(const emu::Image& image, const Group& group) {
  if (group.basis != Group::Basis::repair) return {};
  const emu::Mutant& change = group.changes.front();
  const auto before = emu::decode(image.from(change.address), change.address);
  switch (change.kind) {
    case Kind::signedness:
      return before->condition && emu::is_signed(*before->condition)
                 ? "signedness: the original compares as signed, the port as unsigned"
                 : "signedness: the original compares as unsigned, the port as signed";
    case Kind::shift:
    case Kind::extension:
      return before->is(Op::sar, Op::movsx)
                 ? "signedness: the value is signed in the original, and unsigned in the port"
                 : "signedness: the value is unsigned in the original, and signed in the port";
    case Kind::strictness:
      return "off by one: the sides disagree when the compared values are equal";
    case Kind::constant: return "off by one: a constant, or a bound, in the port";
    case Kind::displacement: return "off by one: an offset in the port";
    default: break;
  }
  const auto corrects = [&](const emu::Mutant& other) {
    return other.kind == Kind::removed && corrects_a_negative(image, other.address);
  };
  return std::ranges::any_of(group.changes, corrects) ? rounds_toward_zero : "";
}

/// The two sides' values of one number.
struct BothValues {
  bool is_float;
  std::uint64_t mask;
  std::uint64_t original_bits, port_bits;
  long double original, port;
  std::uint64_t ranks_apart;

  /// Whether `narrow` is the low `bits` of `wide`, extended with its sign or with zeros.
  [[nodiscard]] bool is_cut(std::uint64_t narrow, std::uint64_t wide, std::uint32_t bits) const {
    const std::uint64_t low = (std::uint64_t{1} << bits) - 1;
    const bool negative = (wide >> (bits - 1) & 1) != 0;
    return !is_float && (narrow == (wide & low) || (negative && narrow == ((wide | ~low) & mask)));
  }
};

std::string hint_from_values(const Group& group) {
  std::vector<BothValues> pairs;
  for (const Difference& difference : group.differences) {
    if (difference.type == nullptr || difference.type->kind > Type::Kind::floating ||
        difference.type->kind == Type::Kind::boolean) {
      return {};
    }
    const NumberSet type(difference.type->kind, difference.type->size);
    const std::uint64_t left = difference.original_bits & type.mask();
    const std::uint64_t right = difference.port_bits & type.mask();
    pairs.push_back({type.is_float(), type.mask(), left, right, type.number(left),
                     type.number(right),
                     std::max(type.rank(left), type.rank(right)) -
                         std::min(type.rank(left), type.rank(right))});
  }
  if (pairs.empty() || group.basis == Group::Basis::branch) return {};
  const auto always = [&](auto holds) { return std::ranges::all_of(pairs, holds); };
  if (always([](const BothValues& pair) { return pair.is_float && pair.ranks_apart == 1; })) {
    return "last float bit: the sides round at different points; x87 code keeps more precision "
           "than a float until it stores";
  }
  if (always([](const BothValues& pair) { return !pair.is_float && pair.ranks_apart == 1; })) {
    // A few negative results could be chance, and so could one wrong constant.
    const bool varied = pairs.size() >= 4 && !always([&](const BothValues& pair) {
                          return pair.original_bits == pairs[0].original_bits;
                        });
    if (varied &&
        always([](const BothValues& pair) { return pair.port < pair.original && pair.port < 0; })) {
      return rounds_toward_zero;
    }
    if (varied && always([](const BothValues& pair) {
          return pair.original < pair.port && pair.original < 0;
        })) {
      return rounds_down;
    }
    return "off by one: in every finding, the values are one apart";
  }
  for (const std::uint32_t bits : {8U, 16U, 32U}) {
    const bool port_is_cut = always([&](const BothValues& pair) {
      return pair.is_cut(pair.port_bits, pair.original_bits, bits);
    });
    const bool original_is_cut = always([&](const BothValues& pair) {
      return pair.is_cut(pair.original_bits, pair.port_bits, bits);
    });
    // Zero is the low part of too many numbers to be evidence.
    const auto low_is_zero = [&](const BothValues& pair) {
      return pair.port_bits << (64 - bits) == 0;
    };
    const bool a_span_apart = always([&](const BothValues& pair) {
      return !pair.is_float && pair.ranks_apart == std::uint64_t{1} << bits;
    });
    if ((port_is_cut && original_is_cut) || (a_span_apart && !always(low_is_zero))) {
      return fmt::format("signedness: one side extends the sign of a value of {} bits", bits);
    }
    if ((port_is_cut || original_is_cut) && !always(low_is_zero)) {
      return fmt::format("width: the {} keeps only the low {} bits",
                         port_is_cut ? "port" : "original", bits);
    }
  }
  return {};
}

}  // namespace

std::string hint_for(const Pair& pair, const Group& group) {
  const std::string hint = pair.subject.image ? hint_from_change(*pair.subject.image, group) : "";
  return hint.empty() ? hint_from_values(group) : hint;
}

}  // namespace doppel
