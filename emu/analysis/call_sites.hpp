#pragma once

#include <functional>
#include <map>

#include "emu/decode/control_flow.hpp"

namespace doppel::emu {

/// What a callee does to ESP, as far as that is known without looking at its caller.
struct StackEffect {
  enum class Kind : std::uint8_t { unknown, pops_its_arguments, exact, moves_frame };

  Kind kind = Kind::unknown;
  std::uint32_t bytes = 0;  ///< For `exact`.
};

/// The bytes of arguments that the callee removes, for each call in a function. Where that is not
/// known, as for a virtual call, they are those that bring ESP back to one place on every path.
std::map<Address, std::uint32_t> popped_at_calls(
    const ControlFlow& flow, Address entry,
    const std::function<StackEffect(const Instruction&)>& effect_of);

/// Whether the code after a call takes a number from the x87 stack that it has not put there.
bool takes_x87_result(const Image& image, const Instruction& call);

}  // namespace doppel::emu
