#pragma once

#include <string>
#include <string_view>

#include "emu/analysis/prototype.hpp"

/// The C++ that stands for what the analysis found.
namespace doppel::draft {

/// An integer or a float of `size` bytes; `unknown<size>` if there is none.
std::string scalar_type(std::uint32_t size, bool real, bool is_signed = true);
std::string result_type(emu::Prototype::Result result);
/// "cdecl", "registers(eax, esi).pops()".
std::string convention_code(const emu::Prototype& prototype);
/// A struct with a field for each member that the pointer is used to reach.
std::string struct_code(std::string_view name, const emu::ParameterUse& pointer);

}  // namespace doppel::draft
