#include "emu/analysis/helpers.hpp"

#include <algorithm>
#include <ranges>

#include "emu/image/known_functions.hpp"
#include "emu/support/files.hpp"

namespace doppel::emu {
namespace {

using namespace std::string_view_literals;

constexpr std::array openings{
    "\x57\x56\x53\x33\xFF\x8B\x44\x24\x14\x0B\xC0\x7D\x14"sv,              // _alldiv
    "\x8B\x44\x24\x08\x8B\x4C\x24\x10\x0B\xC8\x8B\x4C\x24\x0C\x75\x09"sv,  // _allmul
    "\x53\x57\x33\xFF\x8B\x44\x24\x10\x0B\xC0\x7D\x14"sv,                  // _allrem
    "\x80\xF9\x40\x73\x15\x80\xF9\x20\x73\x06\x0F"sv,                      // _allshl, _aullshr
    "\x80\xF9\x40\x73\x16\x80\xF9\x20\x73\x06\x0F\xAD\xD0"sv,              // _allshr
    "\x53\x56\x8B\x44\x24\x18\x0B\xC0\x75\x18\x8B\x4C\x24\x14"sv,          // _aulldiv
    "\x53\x8B\x44\x24\x14\x0B\xC0\x75\x18\x8B\x4C\x24\x10"sv,              // _aullrem
    "\x55\x8B\xEC\x57\x56\x8B\x75\x0C\x8B\x4D\x10\x8B\x7D\x08\x8B\xC1\x8B\xD1\x03\xC6\x3B\xFE"sv,  // memcpy, memmove
    "\x8B\x54\x24\x0C\x8B\x4C\x24\x04\x85\xD2\x74"sv,                  // memset
    "\x8B\x54\x24\x04\x8B\x4C\x24\x08\xF7\xC2\x03\x00\x00\x00\x75"sv,  // strcmp
    "\x8B\x4C\x24\x04\xF7\xC1\x03\x00\x00\x00\x74"sv,                  // strlen
    "\x75\x01\xC3\x55\x8B\xEC\x83\xEC\x00\x50\x52\x53\x56\x57"sv,      // _chkesp
};

}  // namespace

bool is_runtime_helper(UsageAnalysis& analysis, Address function) {
  const Image& image = analysis.image();
  if (const auto name = image.names.find(function); name != image.names.end()) {
    const KnownFunction* known = find_known_symbol(name->second);
    if (known != nullptr && known->family == KnownFunction::Family::c_runtime) return true;
  }
  const std::string_view code = as_text(image.from(function));
  if (std::ranges::any_of(openings,
                          [code](std::string_view opening) { return code.starts_with(opening); }))
    return true;
  // __security_check_cookie: `cmp ecx, [cookie]; jne fail; ret`.
  if (code.starts_with("\x3B\x0D") && code.size() > 10 &&
      (code.substr(6, 3) == "\x75\x01\xC3" || code.substr(6, 4) == "\x75\x02\xF3\xC3"))
    return true;
  const Usage& usage = analysis.of(function);
  // A stack probe takes a size in EAX, and may return with a jump.
  const auto sets_esp = [](const Instruction& instruction) {
    return instruction.is(Op::mov) && instruction.operands[0].is_register(Register::esp) &&
           !instruction.operands[1].is_register(Register::ebp);
  };
  const bool is_probe =
      usage.inputs.contains(static_cast<InputId>(Register::eax)) &&
      std::ranges::any_of(follow(image, function).instructions | std::views::values, sets_esp);
  return is_probe || usage.moves_frame() || (usage.exit && usage.exit->x87_depth < 0);
}

}  // namespace doppel::emu
