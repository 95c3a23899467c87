#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "emu/analysis/flag_set.hpp"
#include "emu/analysis/number_set.hpp"
#include "emu/decode/instruction.hpp"

namespace doppel::emu {

/// What is sure to hold at one point, in some of the runs that reach it. It points at the operands
/// that it is given, which are general registers, immediates or memory, of 1, 2 or 4 bytes.
class Knowledge {
 public:
  Knowledge() { registers_.fill(NumberSet::any(4)); }

  [[nodiscard]] NumberSet operator[](Register reg) const {
    return registers_[static_cast<std::size_t>(reg)];
  }
  /// An immediate is taken to have `size` bytes.
  [[nodiscard]] NumberSet read(const Operand& operand, std::uint32_t size) const;
  void write(const Operand& operand, const NumberSet& numbers);
  /// Notes that `target` has just been set to `source`.
  void note_copy(const Operand& target, const Operand& source);
  /// Keeps the runs in which the operand is one of `numbers`. False if there are none.
  [[nodiscard]] bool narrow(const Operand& operand, const NumberSet& numbers);
  /// Keeps the runs in which `op`, which is `cmp` or `test`, gives one of `result` for these
  /// operands. Returns those of `result` that agree with what it gave before.
  FlagSet narrow_comparison(Op op, const Operand& left, const Operand& right, FlagSet result);

  /// Forgets what depends on the general registers in `state`.
  void forget_registers(StateSet state);
  /// Forgets the memory that a store could touch; without one, all memory.
  void forget_memory(const Operand* store = nullptr);

  /// Keeps what holds for `other` too. Returns whether anything changed.
  bool join(const Knowledge& other, bool widen);

  FlagSet flags;
  /// The x87's condition codes are those of a comparison.
  bool status_is_comparison = false;
  /// If not 0, which of the four results of a floating-point comparison was last put in AH.
  std::uint8_t result_in_ah = 0;

 private:
  /// Memory, or a part of a register.
  struct Content {
    const Operand* place;
    NumberSet numbers;
  };
  /// The flags that `cmp` or `test` would give. With `mov`, the two are equal.
  struct Relation {
    Op op;
    const Operand* left;
    const Operand* right;
    FlagSet flags;

    [[nodiscard]] bool is_about(const Relation& other) const {
      return op == other.op && left->same_as(*other.left) && right->same_as(*other.right);
    }
  };

  bool narrow_one(const Operand& operand, const NumberSet& numbers);
  template <class Predicate>
  void forget_if(Predicate is_lost);

  std::array<NumberSet, 8> registers_;
  std::vector<Content> contents_;
  std::vector<Relation> relations_;
};

}  // namespace doppel::emu
