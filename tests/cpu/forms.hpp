#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/cpu/rig.hpp"

namespace doppel::emu {

/// Prefixes, an opcode, and a byte that is the ModRM byte if the opcode has one.
struct Encoding {
  Code head;
  std::uint8_t modrm = 0;

  /// With `tail` for any SIB byte, displacement and immediate. Nothing is cut off.
  [[nodiscard]] Code with(const Code& tail) const;
};

/// Every opcode under each of `prefixes`, with each of `modrms`.
std::vector<Encoding> encodings_under(const std::vector<const char*>& prefixes, const Code& modrms);

/// The encodings that a machine is allowed to run, by form. A form is a prefix and an opcode with
/// the kinds of its operands, and whether two of them are the same: "66 0F38 02 phaddd xmm, same".
std::map<std::string, std::vector<Encoding>> allowed_forms();

}  // namespace doppel::emu
