#pragma once

#include <array>

#include "tests/cpu/rig.hpp"

namespace doppel::emu {

/// Writes random integer and comparing code, dense with branches and selections. It computes in
/// EAX, ECX and EDX, and in memory at ESI and EDI, which have to point into data.
class SnippetWriter {
 public:
  explicit SnippetWriter(Dice& dice) : dice_(dice) {}

  Code write() {
    std::vector<Code> lines(4 + dice_.below(14));
    std::vector<std::size_t> starts{0};
    for (Code& line : lines) {
      line = dice_.one_in(4) ? Code{byte(0x70 + dice_.below(16)), 0} : instruction(lines);
      starts.push_back(starts.back() + line.size());
    }
    Code code;
    for (std::size_t index = 0; index < lines.size(); ++index) {
      if ((lines[index][0] & 0xF0) == 0x70) {
        const std::size_t to = dice_.one_in(8) ? dice_.below(index + 1)
                                               : index + 1 + dice_.below(lines.size() - index);
        const auto distance = static_cast<std::int64_t>(starts[to] - starts[index + 1]);
        if (std::in_range<std::int8_t>(distance)) lines[index][1] = byte(distance);
      }
      code.append_range(lines[index]);
    }
    code.push_back(0xC3);
    return code;
  }

 private:
  static std::uint8_t byte(std::int64_t number) { return static_cast<std::uint8_t>(number); }

  /// `opcode` with a ModRM byte, and an immediate of `size` bytes.
  Code with_operand(Code opcode, std::uint32_t field, std::uint32_t size = 0) {
    if (dice_.one_in(4)) {
      opcode.append_range(
          std::array{byte(0x46 + dice_.below(2) + 8 * field), byte(2 * dice_.below(3))});
    } else {
      // As a byte, register 4 is AH.
      const bool high = opcode.back() % 2 == 0 && opcode.size() == 1 && dice_.one_in(3);
      opcode.push_back(byte(0xC0 + (high ? 4 : dice_.below(3)) + 8 * field));
    }
    const std::uint32_t immediate = dice_.integer();
    for (std::uint32_t at = 0; at < size; ++at) opcode.push_back(byte(immediate >> 8 * at));
    return opcode;
  }

  Code instruction(const std::vector<Code>& earlier) {
    if (const Code again = dice_.pick(earlier); !again.empty() && dice_.one_in(2)) return again;
    const std::uint32_t size = dice_.pick(std::array{1U, 2U, 4U, 4U, 4U});
    const auto sized = [size](std::uint32_t opcode) {
      return size == 2 ? Code{0x66, byte(opcode + 1)} : Code{byte(size == 4 ? opcode + 1 : opcode)};
    };
    const std::uint32_t reg = dice_.below(3);
    const std::uint32_t operation = dice_.one_in(3) ? 7 : dice_.below(8);
    switch (dice_.below(16)) {
      case 0:
      case 1: return with_operand(sized(8 * operation + 2 * dice_.below(2)), reg);
      case 2:
      case 3:
      case 4: return with_operand(sized(0x80), operation, size);
      case 5: return with_operand(sized(0x84 + 2 * dice_.below(4)), reg);  // test, xchg, mov
      case 6: return with_operand(sized(dice_.one_in(2) ? 0xF6 : 0xC6), 0, size);  // test, mov
      case 7: return with_operand(sized(0xF6), 2 + dice_.below(4));  // not, neg, mul, imul
      case 8: return with_operand(sized(0xFE), dice_.below(2));      // inc, dec
      case 9: return with_operand(sized(0xC0), dice_.pick(std::array{0U, 4U, 4U, 5U, 7U}), 1);
      case 10: return with_operand({0x0F, dice_.pick(from_hex("B6 B7 BE BF AF"))}, reg);
      case 11: return with_operand({0x0F, byte(0x90 + dice_.below(16))}, 0);    // setcc
      case 12: return with_operand({0x0F, byte(0x40 + dice_.below(16))}, reg);  // cmovcc
      case 13: return with_operand({0x6B}, reg, 1);                             // imul
      default: return from_hex(dice_.pick(others));
    }
  }

  static constexpr std::array others{
      "99",              // cdq
      "98",              // cwde
      "F8",              // clc
      "F9",              // stc
      "F5",              // cmc
      "9E",              // sahf
      "9F",              // lahf
      "D3E0",            // shl eax, cl
      "8D448803",        // lea eax, [eax + ecx * 4 + 3]
      "8D51F0",          // lea edx, [ecx - 16]
      "5159",            // push ecx; pop ecx
      "87F7",            // xchg edi, esi
      "D906 D81F DFE0",  // fld [esi]; fcomp [edi]; fnstsw ax
      "F6C441",          // test ah, 0x41
      "F6C444",          // test ah, 0x44
      "F30F1006 0F2E07"  // movss xmm0, [esi]; ucomiss xmm0, [edi]
  };

  Dice& dice_;
};

/// Runs a snippet on random inputs, in which ESI and EDI may overlap.
inline Stop run_snippet(Rig& rig, Dice& dice) {
  rig.begin();
  rig.machine.budget = 60;
  for (const Register reg : {Register::eax, Register::ecx, Register::edx}) {
    rig.machine.set(reg, dice.integer());
  }
  for (const Register reg : {Register::esi, Register::edi}) {
    rig.machine.set(reg, Rig::data.value + 4 * dice.below(2));
  }
  for (std::uint32_t at = 0; at < 16; at += 4)
    rig.memory.write_scratch(Rig::data + at, dice.integer());
  return rig.machine.run(Rig::entry);
}

}  // namespace doppel::emu
