#pragma once

#include <map>
#include <set>

#include "emu/analysis/call_sites.hpp"
#include "emu/analysis/frame.hpp"
#include "emu/analysis/prototype.hpp"
#include "emu/decode/control_flow.hpp"

namespace doppel::emu {

/// What one call to an import looks like from outside.
struct ImportCall {
  std::uint32_t dwords = 0;
  bool pops = false;
};

/// What a function does with its inputs, and leaves behind.
struct Usage {
  std::map<InputId, ParameterUse> inputs;  ///< Those that it uses.
  std::set<InputId> addressed;             ///< Stack inputs whose address it takes.
  std::optional<InputId> variadic;         ///< The one at which it starts a `va_list`.
  std::optional<Frame> exit;               ///< At its returns, if it has any.
  std::set<std::uint32_t> popped;          ///< By each return.
  std::map<Address, ImportCall> imports;
  /// Offsets from the entry's ESP. EBP has one only while it points into the stack.
  struct StackPointers {
    std::uint32_t esp;
    std::optional<std::uint32_t> ebp;
  };
  std::map<Address, StackPointers> stack_pointers;  ///< Before each instruction.
  /// All its code was found, and the stack's depth agrees on every path and at every return.
  bool coherent = true;

  [[nodiscard]] std::uint32_t stack_dwords() const;
  /// Whether it leaves ESP or EBP changed for its caller: a stack probe, an SEH prologue.
  [[nodiscard]] bool moves_frame() const;
};

/// Follows values through functions and, to a fixed depth, their callees.
class UsageAnalysis {
 public:
  static constexpr int depth_limit = 4;

  explicit UsageAnalysis(const Image& image) : image_(image) {}

  /// `depth` is how many levels of callees to look into. The reference stays valid.
  const Usage& of(Address function, int depth = depth_limit);
  [[nodiscard]] const Image& image() const { return image_; }

  /// With the code of its tail calls.
  const ControlFlow& flow_of(Address function);
  /// See `popped_at_calls`.
  const std::map<Address, std::uint32_t>& popped_in(Address function);

 private:
  StackEffect effect_of(const Instruction& call);

  const Image& image_;
  std::map<Address, std::map<Address, std::uint32_t>> popped_;
  std::map<Address, StackEffect> effects_;
  std::map<Address, ControlFlow> flows_;
  std::map<std::pair<Address, int>, Usage> known_;
};

}  // namespace doppel::emu
