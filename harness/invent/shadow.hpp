#pragma once

#include "doppel/convention.hpp"
#include "emu/image/known_functions.hpp"
#include "harness/invent/lazy_memory.hpp"

namespace doppel::diff {

/// What a step that sets flags had as its operands.
struct Operands {
  std::uint64_t sources = 0;
  std::array<std::uint16_t, 2> base{};  ///< As in Tag.
  std::array<bool, 2> is_pointer{}, is_exact{};
};

/// Follows a run, and keeps a Tag for every register and every dword of memory. That tells a
/// pointer from a number that looks like one, and shows which inputs decide a comparison.
class Shadow {
 public:
  Shadow(LazyMemory& memory, Binary& binary, Build build, const emu::Trace& trace)
      : memory_(memory), binary_(binary), build_(build), trace_(trace) {}

  void begin(InventedWorld& world, Observation& observation);

  /// Checks the addresses that an instruction is about to use. If false, the observation has the
  /// problem and its cure.
  bool check(const emu::Instruction& next, const std::array<std::uint32_t, 8>& registers);
  /// The same for an address that was got in another way.
  bool check_pointer(const Tag& tag, Address address, Address site);
  /// Takes in a step that has run.
  void follow(std::size_t index);
  /// The same for a model, whose result is `result`.
  void follow_model(std::size_t index, const emu::KnownFunction& function, std::uint32_t result);

  Tag& operator[](Register reg) { return registers_[std::to_underlying(reg)]; }
  /// For a value whose history is lost: a pointer if it leads to something.
  Tag by_value(std::uint32_t value, std::uint64_t sources);
  void push_real(const Tag& tag);

  std::vector<Operands> operands;  ///< By step.
  std::uint64_t flag_sources = 0;  ///< Of the last comparison.

 private:
  static Tag mixture(std::uint64_t sources) { return {.sources = sources}; }
  static std::uint32_t effective_address(const emu::Operand& operand,
                                         const std::array<std::uint32_t, 8>& registers);
  using Lanes = std::array<Tag, 4>;

  Tag address_of(const emu::Instruction& instruction, const emu::Operand& operand,
                 std::uint32_t value);
  Tag load(const emu::Step& step, const emu::Operand& operand);
  void store(const emu::Step& step, const emu::Operand& operand, const Tag& tag);
  [[nodiscard]] const emu::Access* access_of(const emu::Step& step, bool is_write) const;
  [[nodiscard]] std::uint32_t value_of(const emu::Step& step, const emu::Operand& operand) const;

  Tag sum(const Tag& left, const Tag& right, std::uint32_t value);
  Tag subtract(const Tag& left, const Tag& right, Address left_value, Address right_value);
  void note_division(const Tag& tag, std::uint32_t value, std::int64_t stride);
  void note_comparison(const Tag& input, const Tag& other, std::uint32_t other_value);
  void learn_real(const Tag& low, const Tag* high);

  void follow_integer(const emu::Step& step, Operands& noted);
  Tag compute(const emu::Step& step, const Tag& left, const Tag& right);
  void follow_other(const emu::Step& step, Operands& noted);
  void follow_x87(const emu::Step& step, Operands& noted);
  void follow_sse(const emu::Step& step, Operands& noted);
  Lanes load_lanes(const emu::Step& step, const emu::Operand& operand);

  LazyMemory& memory_;
  Binary& binary_;
  const Build build_;
  const emu::Trace& trace_;
  InventedWorld* world_ = nullptr;
  Observation* observation_ = nullptr;
  std::array<Tag, 8> registers_;
  std::array<Lanes, 8> sse_;
  std::uint64_t x87_sources_ = 0;
  std::int32_t x87_depth_ = 0;
};

}  // namespace doppel::diff
