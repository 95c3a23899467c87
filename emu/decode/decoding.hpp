#pragma once

/// The steps of `decode`. They alone read mnemonics, because they also have to make sense of
/// instructions that have no `Op`.

#include "emu/decode/instruction.hpp"

namespace doppel::emu {

/// What the first byte of the opcode says. Mnemonics cannot: there are two `movsd`.
enum class OpcodeClass : std::uint8_t { other, string, x87 };

/// Sets `op`, `condition`, `flow`, `target` and the yes-or-no fields.
void name_operation(Instruction& instruction, OpcodeClass opcode,
                    std::span<const std::uint8_t> bytes);

/// Sets which operands are read and written, and adds the state that no operand names.
void find_accesses(Instruction& instruction, OpcodeClass opcode);

/// Makes `op` unknown if a prefix or an immediate makes the instruction one that compilers do not
/// write, and that `op` and the operands do not describe in full.
void reject_irregular(Instruction& instruction, std::span<const std::uint8_t> bytes);

}  // namespace doppel::emu
