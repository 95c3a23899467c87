#include "emu/analysis/mutants.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace doppel::emu {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Whether `changed` is `original` with `step` added to the value of operand `index` alone.
bool is_stepped(const Instruction& original, const Instruction& changed, std::size_t index,
                std::uint32_t step) {
  if (changed.size != original.size || changed.op != original.op ||
      changed.condition != original.condition ||
      changed.operands.size() != original.operands.size()) {
    return false;
  }
  for (std::size_t i = 0; i < original.operands.size(); ++i) {
    if (i != index && !changed.operands[i].same_as(original.operands[i])) return false;
  }
  const Operand& before = original.operands[index];
  const Operand& after = changed.operands[index];
  const bool narrow = before.kind == Operand::Kind::immediate && before.size < 4;
  const std::uint32_t mask = narrow ? (1U << (8 * before.size)) - 1 : ~0U;
  return after.kind == before.kind && after.base == before.base && after.index == before.index &&
         after.scale == before.scale && ((before.value + step - after.value) & mask) == 0;
}

class Mutator {
 public:
  Mutator(const Image& image, const Instruction& instruction) : instruction_(instruction) {
    const auto code = image.from(instruction.address).first(instruction.size);
    bytes_.assign(code.begin(), code.end());
    opcode_ = prefixes_of(bytes_).size();
    if (bytes_[opcode_] == 0x0F) ++opcode_;
  }

  void change_condition() {
    if (!instruction_.is(Op::jcc, Op::setcc, Op::cmovcc)) return;
    flip(Mutant::Kind::negated, opcode_, 1);
    // The low four bits: b, ae are 2, 3; be, a are 6, 7; l, ge are C, D; le, g are E, F.
    const unsigned pair = bytes_[opcode_] & 0xEU;
    if (pair != 0x2 && pair != 0x6 && pair != 0xC && pair != 0xE) return;
    flip(Mutant::Kind::strictness, opcode_, pair < 8 ? 4 : 2);
    flip(Mutant::Kind::signedness, opcode_, pair == 0x2 || pair == 0xC ? 0xE : 0x8);
  }

  void change_operation() {
    if (instruction_.is(Op::movsx, Op::movzx)) flip(Mutant::Kind::extension, opcode_, 0x08);
    if (!instruction_.is(Op::sar, Op::shr, Op::add, Op::sub)) return;
    const Operand& amount = instruction_.operands.back();
    if (amount.kind == Operand::Kind::immediate && amount.value == 0) return;
    if (instruction_.is(Op::sar, Op::shr)) {
      flip(Mutant::Kind::shift, opcode_ + 1, 0x10);
    } else {
      flip(Mutant::Kind::operation, bytes_[opcode_] < 0x80 ? opcode_ : opcode_ + 1, 0x28);
    }
  }

  void change_values() {
    if (instruction_.flow != Flow::next && instruction_.flow != Flow::ret) return;
    for (std::size_t i = 0; i < instruction_.operands.size(); ++i) {
      const Operand::Kind kind = instruction_.operands[i].kind;
      if (kind != Operand::Kind::immediate && kind != Operand::Kind::memory) continue;
      for (const std::uint32_t step : {1U, ~0U}) {
        step_value(
            kind == Operand::Kind::memory ? Mutant::Kind::displacement : Mutant::Kind::constant, i,
            step);
      }
    }
  }

  std::vector<Mutant> finish() && {
    mutants_.push_back(
        {instruction_.address, Bytes(bytes_.size(), 0x90), Mutant::Kind::removed, "nop"});
    return std::move(mutants_);
  }

 private:
  void flip(Mutant::Kind kind, std::size_t at, std::uint8_t bits) {
    Bytes bytes = bytes_;
    bytes[at] ^= bits;
    if (const auto changed = decode(bytes, instruction_.address)) {
      mutants_.push_back({instruction_.address, std::move(bytes), kind, changed->text});
    }
  }

  /// Finds the value's field by trying each, and decoding to see what changed. A value that its
  /// field cannot hold, or that has no field, gives no mutant.
  void step_value(Mutant::Kind kind, std::size_t index, std::uint32_t step) {
    for (const std::size_t width : {4U, 2U, 1U}) {
      for (std::size_t at = opcode_ + 1; at + width <= bytes_.size(); ++at) {
        Bytes bytes = bytes_;
        std::uint32_t field = 0;
        std::memcpy(&field, &bytes[at], width);
        field += step;
        std::memcpy(&bytes[at], &field, width);
        const auto changed = decode(bytes, instruction_.address);
        if (changed && is_stepped(instruction_, *changed, index, step)) {
          mutants_.push_back({instruction_.address, std::move(bytes), kind, changed->text});
          return;
        }
      }
    }
  }

  const Instruction& instruction_;
  Bytes bytes_;
  std::size_t opcode_ = 0;  ///< Where its last byte is.
  std::vector<Mutant> mutants_;
};

}  // namespace

std::string_view name_of(Mutant::Kind kind) {
  constexpr std::array names{"condition negated",   "strictness changed",      "signedness swapped",
                             "sar/shr swapped",     "movsx/movzx swapped",     "add/sub swapped",
                             "constant off by one", "displacement off by one", "removed"};
  return names[static_cast<std::size_t>(kind)];
}

std::vector<Mutant> mutants_of(const Image& image, const Instruction& instruction) {
  const bool goes_nowhere = instruction.flow != Flow::call &&
                            instruction.target == instruction.next() && instruction.writes == 0;
  if (instruction.is_padding() || goes_nowhere) return {};
  Mutator mutator(image, instruction);
  mutator.change_condition();
  mutator.change_operation();
  mutator.change_values();
  return std::move(mutator).finish();
}

}  // namespace doppel::emu
