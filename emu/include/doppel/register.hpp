#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace doppel {

/// The general registers, numbered as x86 encodes them.
enum class Register : std::uint8_t { eax, ecx, edx, ebx, esp, ebp, esi, edi };

inline constexpr std::array all_registers{Register::eax, Register::ecx, Register::edx,
                                          Register::ebx, Register::esp, Register::ebp,
                                          Register::esi, Register::edi};

constexpr std::string_view name_of(Register reg) {
  constexpr std::array names{"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"};
  return names[static_cast<std::size_t>(reg)];
}

}  // namespace doppel
