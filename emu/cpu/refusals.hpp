#pragma once

#include <optional>

#include "emu/cpu/stop.hpp"
#include "emu/decode/instruction.hpp"

namespace doppel::emu {

/// How the machine stops in place of an instruction that it must not run; nothing for one that is
/// allowed. Only the operations in `Op` are, and tests/cpu compares each form of them with
/// hardware. `instruction` is null for bytes that could not be decoded.
std::optional<Stop> refusal_of(const Instruction* instruction, Address address);

/// A stop of the kind `unsupported`.
Stop unsupported_because(Stop::Reason reason, const Instruction& instruction);

}  // namespace doppel::emu
