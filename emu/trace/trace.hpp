#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "emu/decode/instruction.hpp"

namespace doppel::emu {

struct Access {
  AddressRange range;
  bool write = false;
  std::uint64_t value = 0;  ///< The first 8 bytes. A model may access many more at once.
};

/// One instruction as it ran. A stub or a model is a step too, with the mnemonic "(callee)".
struct Step {
  const Instruction* instruction = nullptr;  ///< Owned by the machine that ran it.
  std::array<std::uint32_t, 8> registers{};  ///< Before it.
  std::uint32_t eflags = 0;                  ///< Before it.
  std::array<double, 2> floats{};            ///< ST(0) and ST(1), or its two SSE registers.
  std::uint32_t first_access = 0;
  std::uint32_t access_count = 0;

  [[nodiscard]] Address esp() const {
    return Address{registers[static_cast<std::size_t>(Register::esp)]};
  }
};

/// What a model such as `strcmp` or `strstr` compared, where no instruction shows it.
struct ByteComparison {
  static constexpr std::uint32_t size_limit = 256;

  std::size_t step = 0;
  Address left;
  Address right;  ///< Null if it is one character, passed by value.
  /// Up to the length given or the terminator, which is included, even past the first difference.
  std::vector<std::uint8_t> left_bytes, right_bytes;
  bool is_text = false;
  bool is_search = false;  ///< The right side may match anywhere in the left.
  std::uint32_t unit = 1;  ///< The bytes of a character.
};

/// A call of a model that gave one of two possible results, as the run's garbage chose.
struct UnsureCall {
  std::size_t step = 0;
  std::string function;
};

struct Trace {
  std::vector<Step> steps;
  std::vector<Access> accesses;
  std::vector<ByteComparison> byte_comparisons;
  std::optional<UnsureCall> unsure_call;  ///< The first.
  std::size_t step_limit = 2'000'000;
  bool complete = true;  ///< False if the run went on past `step_limit`.

  [[nodiscard]] std::span<const Access> accesses_of(const Step& step) const {
    return std::span(accesses).subspan(step.first_access, step.access_count);
  }
  /// The value of a general register, immediate or memory operand before the step.
  [[nodiscard]] std::optional<std::uint64_t> value_of(const Step& step,
                                                      const Operand& operand) const;
  /// "0x48210C  cdq" followed by the values of its operands.
  [[nodiscard]] std::string describe(const Step& step) const;

  void add_access(const Access& access) {
    if (!complete || steps.empty()) return;
    accesses.push_back(access);
    ++steps.back().access_count;
  }
  void clear() {
    steps.clear();
    accesses.clear();
    byte_comparisons.clear();
    unsure_call.reset();
    complete = true;
  }
};

}  // namespace doppel::emu
