#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "emu/decode/instruction.hpp"
#include "emu/image/image.hpp"

namespace doppel::emu {

/// One instruction, changed as a porter might misread it.
struct Mutant {
  enum class Kind : std::uint8_t {
    negated,       ///< jl -> jge
    strictness,    ///< jl -> jle
    signedness,    ///< jl -> jb
    shift,         ///< sar <-> shr
    extension,     ///< movsx <-> movzx
    operation,     ///< add <-> sub
    constant,      ///< By one.
    displacement,  ///< By one.
    removed,
  };

  Address address;
  std::vector<std::uint8_t> bytes;  ///< As long as the instruction that they replace.
  Kind kind{};
  std::string text;  ///< The new instruction; "nop" for a removal.
};

/// "condition negated", "sar/shr swapped".
std::string_view name_of(Mutant::Kind kind);

/// The distinct mutants of an instruction of `image`. There are none of padding, and none that
/// change where a jump or call goes.
std::vector<Mutant> mutants_of(const Image& image, const Instruction& instruction);

}  // namespace doppel::emu
