#include "harness/draft/types.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

namespace doppel::draft {

std::string scalar_type(std::uint32_t size, bool real, bool is_signed) {
  if (real && (size == 4 || size == 8)) return size == 4 ? "float" : "double";
  if (!std::has_single_bit(size) || size > 8) return fmt::format("unknown<{}>", size);
  return fmt::format("std::{}int{}_t", is_signed ? "" : "u", 8 * size);
}

std::string result_type(emu::Prototype::Result result) {
  constexpr std::array types{"void", "std::uint8_t", "std::int32_t", "std::int64_t", "double"};
  return types[static_cast<std::size_t>(result)];
}

std::string convention_code(const emu::Prototype& prototype) {
  if (prototype.convention != emu::Prototype::CallStyle::registers) {
    return std::string(name_of(prototype.convention));
  }
  std::vector<std::string_view> registers;
  for (const emu::ParameterUse& parameter : prototype.parameters) {
    if (parameter.reg) registers.push_back(name_of(*parameter.reg));
  }
  return fmt::format("registers({}){}", fmt::join(registers, ", "),
                     prototype.popped != 0 ? ".pops()" : "");
}

std::string struct_code(std::string_view name, const emu::ParameterUse& pointer) {
  // Reflection takes longer to compile with every field.
  constexpr int field_limit = 48;
  std::string code = fmt::format("struct {} {{\n", name);
  std::uint32_t end = 0;
  const auto skip_to = [&](std::uint32_t offset) {
    if (offset > end) code += fmt::format("  unknown<0x{:X}> gap_{:x};\n", offset - end, end);
  };
  int fields = 0;
  for (const auto& [offset, member] : pointer.members) {
    if (offset < end || !std::has_single_bit(member.size) || member.size > 8) continue;
    if (++fields > field_limit) break;
    skip_to(offset);
    std::string type = member.pointee_size != 0 && member.size == 4
                           ? fmt::format("ptr<unknown<0x{:X}>>", member.pointee_size)
                           : scalar_type(member.size, member.real);
    if (offset % member.size != 0) type = fmt::format("unaligned<{}>", type);
    code += fmt::format("  {} field_{:x};\n", type, offset);
    end = offset + member.size;
  }
  skip_to(std::max({pointer.read, pointer.written, 1U}));
  return code + "};\n";
}

}  // namespace doppel::draft
