#pragma once

/// Two repairs would slow down every floating-point comparison, to mend results that compilers
/// never look at. These functions read on from the instruction to see whether its code does.

#include "emu/cpu/code_copy.hpp"

namespace doppel::emu {

/// Whether the code after `fnstsw ax` may use AL, which holds the exception flags.
bool may_use_exception_flags(CodeCopy& code, const Instruction& fnstsw);

/// Whether the code after `fcomi` or its kin may use OF, SF or AF.
bool may_use_cleared_flags(CodeCopy& code, const Instruction& fcomi);

}  // namespace doppel::emu
