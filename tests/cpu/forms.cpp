#include "tests/cpu/forms.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "emu/cpu/refusals.hpp"

namespace doppel::emu {
namespace {

std::string kind_of(const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::general_register: return fmt::format("r{}", 8 * operand.size);
    case Operand::Kind::memory: return fmt::format("m{}", 8 * operand.size);
    case Operand::Kind::immediate: return "imm";
    default:
      return std::array{
          "", "st", "mm", "xmm", "segment", "system"}[std::to_underlying(operand.bank)];
  }
}

std::string form_of(const Encoding& encoding, const Instruction& instruction) {
  std::vector<std::string> kinds;
  for (const Operand& operand : instruction.operands) {
    const bool same = !kinds.empty() && operand.same_as(instruction.operands[0]);
    kinds.push_back(same ? "same" : kind_of(operand));
  }
  return fmt::format("{:02X} {} {}", fmt::join(encoding.head, ""), instruction.mnemonic,
                     fmt::join(kinds, ", "));
}

}  // namespace

Code Encoding::with(const Code& tail) const {
  Code code = head;
  code.push_back(modrm);
  code.append_range(tail);
  code.resize(longest_instruction);
  return code;
}

std::vector<Encoding> encodings_under(const std::vector<const char*>& prefixes,
                                      const Code& modrms) {
  std::vector<Encoding> encodings;
  for (const char* prefix : prefixes) {
    for (const std::string_view escape : {"", "0F", "0F38", "0F3A"}) {
      for (std::uint32_t opcode = 0; opcode < 256; ++opcode) {
        Code head = from_hex(fmt::format("{}{}{:02X}", prefix, escape, opcode));
        const bool is_opcode = escape.empty()
                                   ? opcode != 0x0F && prefixes_of(head).size() < head.size()
                                   : escape != "0F" || (opcode != 0x38 && opcode != 0x3A);
        if (!is_opcode) continue;
        for (const std::uint8_t modrm : modrms) encodings.push_back({head, modrm});
      }
    }
  }
  return encodings;
}

std::map<std::string, std::vector<Encoding>> allowed_forms() {
  // Every pair of registers, and each way to address memory.
  Code modrms;
  for (std::uint32_t modrm = 0; modrm < 256; ++modrm) {
    if (modrm >= 0xC0 || std::ranges::contains(from_hex("01 04 05 46 44 83"), modrm & 0xC7)) {
      modrms.push_back(static_cast<std::uint8_t>(modrm));
    }
  }
  std::map<std::string, std::vector<Encoding>> forms;
  for (const Encoding& encoding : encodings_under(
           {"", "66", "F2", "F3", "F0", "2E", "67", "66F2", "66F3", "F366", "66F0"}, modrms)) {
    const std::optional<Instruction> instruction = decode(encoding.with({}), Rig::entry);
    if (!instruction || refusal_of(&*instruction, Rig::entry)) continue;
    forms[form_of(encoding, *instruction)].push_back(encoding);
  }
  return forms;
}

}  // namespace doppel::emu
