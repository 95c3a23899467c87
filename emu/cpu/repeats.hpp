#pragma once

/// `rep movs` and `rep stos`, each turn of which is a block of its own to Unicorn.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "doppel/register.hpp"
#include "emu/memory/memory.hpp"

namespace doppel::emu {

/// Whether these two bytes are `rep movsb`, `rep movsd`, `rep stosb` or `rep stosd`.
inline bool is_simple_repeat(const std::uint8_t* code) {
  return code[0] == 0xF3 && ((code[1] | 1) == 0xA5 || (code[1] | 1) == 0xAB);
}

/// After a turn of a simple repeat that runs upwards, does up to `most` more on the host, and
/// returns how many. It stays on the pages of the last turn, so the CPU still meets every new page
/// first, and every fault.
inline std::uint32_t run_more_turns(const std::uint8_t* code, const Memory& memory,
                                    std::uint64_t* registers, std::int64_t most) {
  const auto reg = [registers](Register which) -> std::uint64_t& {
    return registers[static_cast<std::size_t>(which)];
  };
  const bool copies = (code[1] | 1) == 0xA5;
  const std::uint32_t shift = code[1] % 2 * 2;
  const std::uint32_t unit = 1U << shift;
  const Address to{static_cast<std::uint32_t>(reg(Register::edi))};
  const Address from = copies ? Address{static_cast<std::uint32_t>(reg(Register::esi))} : to;
  const std::uint32_t room = std::min(-to.value % page_size, -from.value % page_size);
  const auto turns = static_cast<std::uint32_t>(std::min<std::int64_t>(
      {static_cast<std::uint32_t>(reg(Register::ecx)), room >> shift, most}));
  if (!memory.allows_writes(to) || (memory.rights(from) & Memory::readable) == 0 ||
      (copies && to - from < unit)) {
    return 0;
  }

  const std::uint32_t size = turns << shift;
  std::uint8_t* const target = memory.at(to);
  // Stores, and copies onto their own source, repeat a pattern, which doubles with each round.
  const std::uint8_t* const pattern = copies ? memory.at(from) : target - unit;
  std::uint32_t done = 0;
  for (std::uint32_t period = copies ? to - from : unit; size - done > period; period *= 2) {
    std::memcpy(target + done, pattern, period);
    done += period;
  }
  std::memmove(target + done, pattern, size - done);
  reg(Register::ecx) = static_cast<std::uint32_t>(reg(Register::ecx) - turns);
  reg(Register::edi) = (to + size).value;
  if (copies) reg(Register::esi) = (from + size).value;
  return turns;
}

}  // namespace doppel::emu
