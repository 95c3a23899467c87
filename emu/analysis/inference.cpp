#include "emu/analysis/inference.hpp"

#include <algorithm>
#include <bit>

namespace doppel::emu {
namespace {

constexpr std::int64_t far_beyond = std::int64_t{1} << 40;

/// The results of a floating-point comparison: greater, less, equal and unordered. The x87's
/// condition codes have the same places in AH.
constexpr std::uint32_t comparison_flags = flag::zero | flag::parity | flag::carry;
constexpr std::array<std::uint32_t, 4> comparison_results{0, flag::carry, flag::zero,
                                                          comparison_flags};

const Operand& implied_ah() {
  static const Operand ah{
      .kind = Operand::Kind::general_register, .size = 1, .reg = Register::eax, .high_byte = true};
  return ah;
}

const Operand& implied_edx() {
  static const Operand edx{
      .kind = Operand::Kind::general_register, .size = 4, .reg = Register::edx};
  return edx;
}

FlagSet flag_is(std::uint32_t which, bool set) { return FlagSet::with(which, set ? which : 0); }

/// ZF, SF and PF, as far as they follow from a result.
FlagSet flags_of_result(const NumberSet& result) {
  FlagSet flags;
  if (result.as_unsigned().low > 0) flags = flag_is(flag::zero, false);
  if (result.single() == 0U) flags = flag_is(flag::zero, true);
  if (((result.zeros() | result.ones()) & result.sign_bit()) != 0) {
    flags = flags & flag_is(flag::sign, (result.ones() & result.sign_bit()) != 0);
  }
  if (const std::optional<std::uint32_t> low = result.part(0, 1).single()) {
    flags = flags & flag_is(flag::parity, std::popcount(*low) % 2 == 0);
  }
  return flags;
}

/// A result's zero, its positive numbers and its negative ones, as far as it has any.
std::vector<NumberSet> split_by_sign(const NumberSet& result) {
  std::vector<NumberSet> parts;
  for (const NumberSet::Range range :
       {NumberSet::Range{0, 0}, {1, far_beyond}, {-far_beyond, -1}}) {
    const NumberSet part = result.intersected(NumberSet::signed_in(range, result.size()));
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

/// Keeps the numbers for which `lesser < greater` can hold.
void put_in_order(NumberSet& lesser, NumberSet& greater, bool is_signed) {
  const auto make = is_signed ? NumberSet::signed_in : NumberSet::unsigned_in;
  const std::int64_t least = (is_signed ? lesser.as_signed() : lesser.as_unsigned()).low;
  const std::int64_t most = (is_signed ? greater.as_signed() : greater.as_unsigned()).high;
  lesser = lesser.intersected(make({-far_beyond, most - 1}, lesser.size()));
  greater = greater.intersected(make({least + 1, far_beyond}, greater.size()));
}

/// The flags of a `cmp` of unequal numbers.
FlagSet flags_of_order(bool below, bool less) {
  return FlagSet::with(flag::zero | flag::carry, below ? flag::carry : 0) &
         FlagSet::where(less ? Condition::l : Condition::ge);
}

class Inference {
 public:
  Inference(const Instruction& instruction, const Knowledge& before)
      : instruction_(instruction), operands_(instruction.operands), before_(before) {}

  std::vector<Knowledge> run() && {
    if (instruction_.flow == Flow::call || instruction_.op == Op::unknown) {
      // No convention is assumed: optimised code calls functions that change any register.
      return {Knowledge{}};
    }
    if (instruction_.uses_fpu || instruction_.is(Op::lahf, Op::sahf)) {
      floating_point();
    } else if (!std::ranges::all_of(operands_, is_integer) || !integer()) {
      after_ = {with_outputs_forgotten()};
    }
    return std::move(after_);
  }

 private:
  static bool is_integer(const Operand& operand) {
    return operand.kind == Operand::Kind::immediate ||
           (operand.kind != Operand::Kind::other_register &&
            (operand.size == 1 || operand.size == 2 || operand.size == 4));
  }

  [[nodiscard]] std::uint32_t size() const { return operands_[0].size; }
  [[nodiscard]] NumberSet input(std::size_t index) const {
    return before_.read(operands_[index], size());
  }
  [[nodiscard]] NumberSet number(std::uint32_t value) const {
    return NumberSet::only(value, size());
  }
  [[nodiscard]] bool condition_holds() const {
    return !(before_.flags & FlagSet::where(*instruction_.condition)).empty();
  }
  [[nodiscard]] bool has_one_operand_twice() const { return operands_[0].same_as(operands_[1]); }

  /// All that can be said of any instruction.
  [[nodiscard]] Knowledge with_outputs_forgotten() const {
    Knowledge after = before_;
    // A push writes memory that no operand names, and a new segment moves all of it.
    bool moves_memory = instruction_.is(Op::push, Op::pusha, Op::pushf, Op::enter);
    for (const Operand& operand : operands_) {
      if (!operand.written) continue;
      moves_memory |= operand.bank == Operand::Bank::segment;
      if (operand.kind != Operand::Kind::memory) continue;
      // Only of a plain store are the place and the size sure to be those of the operand.
      if (instruction_.is(Op::fst, Op::fstp, Op::fist, Op::fistp, Op::movss, Op::movsd)) {
        after.forget_memory(&operand);
      } else {
        moves_memory = true;
      }
    }
    if (moves_memory) after.forget_memory();
    after.forget_registers(instruction_.writes);
    if ((instruction_.writes & flags_state) != 0) after.flags = {};
    if ((instruction_.writes & x87_state) != 0) after.status_is_comparison = false;
    if ((instruction_.writes & state_of(Register::eax)) != 0) after.result_in_ah = 0;
    return after;
  }

  void floating_point() {
    Knowledge after = with_outputs_forgotten();
    const auto put_in_ah = [&](std::size_t result) {
      const std::uint32_t bits = comparison_results[result];
      after.write(implied_ah(), NumberSet::with_bits(~bits & comparison_flags, bits, 1));
      after.result_in_ah = static_cast<std::uint8_t>(result + 1);
      after_.push_back(after);
    };
    if (instruction_.op == Op::fnstsw && before_.status_is_comparison &&
        operands_[0].kind == Operand::Kind::general_register) {
      for (std::size_t result = 0; result < comparison_results.size(); ++result) put_in_ah(result);
      return;
    }
    FlagSet compared = FlagSet::with(FlagSet::tested, 0);
    for (const std::uint32_t result : comparison_results) {
      compared = compared | FlagSet::with(FlagSet::tested, result);
    }
    if (instruction_.op == Op::lahf && (before_.flags | compared) == compared) {
      for (std::size_t result = 0; result < comparison_results.size(); ++result) {
        after.flags = before_.flags & FlagSet::with(comparison_flags, comparison_results[result]);
        if (!after.flags.empty()) put_in_ah(result);
      }
      return;
    }
    if (instruction_.op == Op::sahf) {
      const NumberSet ah = before_.read(implied_ah(), 1);
      after.flags = FlagSet::with(ah.zeros() | ah.ones(), ah.ones());
    }
    if (instruction_.compares_into_flags()) after.flags = compared;
    after.status_is_comparison |= instruction_.compares_into_status();
    after_.push_back(after);
  }

  /// False for an instruction that has no rule.
  bool integer() {
    switch (instruction_.op) {
      case Op::mov:
        assign(input(1));
        after_.back().note_copy(operands_[0], operands_[1]);
        break;
      case Op::movzx: assign(input(1).zero_extended(size())); break;
      case Op::movsx: assign(input(1).sign_extended(size())); break;
      case Op::lea: assign(address_of(operands_[1]).part(0, size())); break;
      case Op::not_: assign(~input(0)); break;
      case Op::setcc: assign(number(condition_holds() ? 1 : 0)); break;
      case Op::cmovcc: assign(input(condition_holds() ? 1 : 0)); break;
      case Op::cdq:
        after_.emplace_back(before_).write(implied_edx(),
                                           before_[Register::eax].shifted_right(31, true));
        break;
      case Op::cmp:
      case Op::sub: subtract(); break;
      case Op::test: test(); break;
      case Op::and_:
      case Op::or_:
      case Op::xor_: logic(); break;
      case Op::add: add(input(1)); break;
      case Op::adc: compute(input(0) + input(1) + number(condition_holds() ? 1 : 0)); break;
      case Op::sbb: subtract_with_borrow(); break;
      case Op::inc: step(1); break;
      case Op::dec: step(~0U); break;
      case Op::neg: negate(); break;
      case Op::shl:
      case Op::shr:
      case Op::sar: return shift();
      case Op::imul:
        if (operands_.size() == 1) return false;
        assign(input(operands_.size() - 2) * input(operands_.size() - 1));
        after_.back().flags = {};
        break;
      case Op::clc:
      case Op::stc:
        after_.emplace_back(before_).flags = flag_is(flag::carry, instruction_.op == Op::stc);
        break;
      default: return false;
    }
    return true;
  }

  [[nodiscard]] NumberSet address_of(const Operand& operand) const {
    NumberSet address = NumberSet::only(operand.value, 4);
    if (operand.base) address = address + before_[*operand.base];
    if (operand.index)
      address = address + before_[*operand.index] * NumberSet::only(operand.scale, 4);
    return address;
  }

  void assign(const NumberSet& result) {
    Knowledge& after = after_.emplace_back(before_);
    after.write(operands_[0], result);
    if (operands_[0].is_register(Register::eax)) after.result_in_ah = 0;
  }

  /// Assigns a result that sets ZF, SF and PF.
  void compute(const NumberSet& result, FlagSet other_flags = {}) {
    for (const NumberSet& part : split_by_sign(result)) {
      assign(part);
      after_.back().flags = flags_of_result(part) & other_flags;
    }
  }

  void logic() {
    const bool twice = has_one_operand_twice();
    // `or eax, eax` is an old way to write `test eax, eax`.
    if (twice && instruction_.op != Op::xor_) return test();
    NumberSet result = input(0) & input(1);
    if (instruction_.op == Op::or_) result = input(0) | input(1);
    if (instruction_.op == Op::xor_) result = twice ? number(0) : input(0) ^ input(1);
    compute(result, FlagSet::with(flag::carry | flag::overflow, 0));
  }

  /// OF is clear if no sum can leave the signed range.
  [[nodiscard]] FlagSet overflow_of_sum(const NumberSet& right) const {
    const NumberSet::Range all = NumberSet::any(size()).as_signed();
    const bool fits = input(0).as_signed().low + right.as_signed().low >= all.low &&
                      input(0).as_signed().high + right.as_signed().high <= all.high;
    return fits ? flag_is(flag::overflow, false) : FlagSet{};
  }

  void add(const NumberSet& right) {
    const NumberSet left = input(0);
    FlagSet flags = overflow_of_sum(right);
    if (left.as_unsigned().high + right.as_unsigned().high <= left.mask()) {
      flags = flags & flag_is(flag::carry, false);
    }
    compute(left + right, flags);
  }

  /// `inc` and `dec` keep the carry.
  void step(std::uint32_t amount) {
    FlagSet flags = overflow_of_sum(number(amount));
    for (const bool carry : {false, true}) {
      if ((before_.flags & flag_is(flag::carry, !carry)).empty()) {
        flags = flags & flag_is(flag::carry, carry);
      }
    }
    compute(input(0) + number(amount), flags);
  }

  void negate() {
    for (const NumberSet& part : split_by_sign(input(0))) {
      compute(number(0) - part, flag_is(flag::carry, part.single() != 0U));
    }
  }

  void subtract_with_borrow() {
    const NumberSet borrow = number(condition_holds() ? 1 : 0);
    if (has_one_operand_twice()) {
      return compute(number(0) - borrow, flag_is(flag::carry, condition_holds()));
    }
    compute(input(0) - input(1) - borrow);
  }

  bool shift() {
    if (operands_.size() != 2 || operands_[1].kind != Operand::Kind::immediate) return false;
    const std::uint32_t count = operands_[1].value % 32;
    // A count of 0 leaves the flags as they were.
    if (count == 0) return false;
    compute(instruction_.op == Op::shl ? input(0).shifted_left(count)
                                       : input(0).shifted_right(count, instruction_.op == Op::sar));
    return true;
  }

  void test() {
    const NumberSet left = input(0);
    const NumberSet right = input(1);
    const bool twice = has_one_operand_twice();
    for (const NumberSet& result : split_by_sign(twice ? left : left & right)) {
      // Where the mask has a one, the result's bit is the operand's.
      const NumberSet shown =
          NumberSet::with_bits(result.zeros() & right.ones(), result.ones(), size());
      Knowledge after = before_;
      if (!after.narrow(operands_[0], twice ? result : shown)) continue;
      after.flags = after.narrow_comparison(
          Op::test, operands_[0], operands_[1],
          flags_of_result(result) & FlagSet::with(flag::carry | flag::overflow, 0));
      if (!after.flags.empty()) after_.push_back(std::move(after));
    }
  }

  /// Splits the runs by the order of the operands, as unsigned and as signed numbers.
  void subtract() {
    const NumberSet common = input(0).intersected(input(1));
    const FlagSet equal = FlagSet::with(FlagSet::tested, flag::zero | flag::parity);
    add_difference(common, common, equal, equal);
    if (has_one_operand_twice()) return;
    for (const bool below : {false, true}) {
      for (const bool less : {false, true}) {
        NumberSet left = input(0);
        NumberSet right = input(1);
        put_in_order(below ? left : right, below ? right : left, false);
        put_in_order(less ? left : right, less ? right : left, true);
        add_difference(left, right, flags_of_order(below, less), flags_of_order(!below, !less));
      }
    }
  }

  /// `swapped` is what comparing the operands the other way round would give.
  void add_difference(const NumberSet& left, const NumberSet& right, FlagSet flags,
                      FlagSet swapped) {
    Knowledge after = before_;
    if (left.empty() || right.empty() || !after.narrow(operands_[0], left) ||
        !after.narrow(operands_[1], right)) {
      return;
    }
    const bool equal = (flags & flag_is(flag::zero, false)).empty();
    const NumberSet difference = equal ? number(0) : left - right;
    after.flags = after.narrow_comparison(Op::cmp, operands_[0], operands_[1],
                                          flags & flags_of_result(difference));
    if (after.flags.empty()) return;
    if (operands_[1].kind != Operand::Kind::immediate &&
        after.narrow_comparison(Op::cmp, operands_[1], operands_[0], swapped).empty()) {
      return;
    }
    if (instruction_.op == Op::sub) after.write(operands_[0], difference);
    after_.push_back(std::move(after));
  }

  const Instruction& instruction_;
  const std::vector<Operand>& operands_;
  const Knowledge& before_;
  std::vector<Knowledge> after_;
};

}  // namespace

std::vector<Knowledge> knowledge_after(const Instruction& instruction, const Knowledge& before) {
  return Inference(instruction, before).run();
}

}  // namespace doppel::emu
