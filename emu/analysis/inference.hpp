#pragma once

#include <vector>

#include "emu/analysis/knowledge.hpp"

namespace doppel::emu {

/// What is known after an instruction. Where it sets flags, the runs are split by their result, so
/// that a later branch only has to pick among them. If the instruction has a condition, the flags
/// in `before` must decide it.
std::vector<Knowledge> knowledge_after(const Instruction& instruction, const Knowledge& before);

}  // namespace doppel::emu
