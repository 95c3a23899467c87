#include "emu/cpu/host_fpu.hpp"

#include <array>
#include <cmath>
#include <string_view>

#include "emu/cpu/engine.hpp"

namespace doppel::emu {
namespace {

constexpr std::uint16_t mask_all_exceptions = 0x3F;

/// The image of `fnsave`.
struct X87State {
  std::uint32_t control, status, tags;
  std::array<std::uint32_t, 4> last_instruction;
  std::array<std::array<std::uint8_t, 10>, 8> stack;
};

/// Runs the instruction D9 `Opcode` on the host, in the guest's state. The opcodes are ours, from
/// the table below: no byte of the guest's code runs here.
template <std::uint8_t Opcode>
void run_on_host(const Engine& engine) {
  X87State guest{.control = engine.get<std::uint32_t>(UC_X86_REG_FPCW) | mask_all_exceptions,
                 .status = engine.get<std::uint32_t>(UC_X86_REG_FPSW),
                 .tags = engine.get<std::uint32_t>(UC_X86_REG_FPTAG)};
  uc_reg_read(engine.handle(), UC_X86_REG_ST0, guest.stack[0].data());
  uc_reg_read(engine.handle(), UC_X86_REG_ST1, guest.stack[1].data());
  const std::uint32_t top = guest.status >> 11 & 7;
  X87State host;
  asm volatile("fnsave %1\n\tfrstor %0\n\t.byte 0xD9, %c2\n\tfnsave %0\n\tfrstor %1"
               : "+m"(guest), "=m"(host)
               : "i"(Opcode));
  engine.set(UC_X86_REG_FPSW, guest.status);
  engine.set(UC_X86_REG_FPTAG, guest.tags);
  uc_reg_write(engine.handle(), UC_X86_REG_ST0, guest.stack[0].data());
  const bool popped = (guest.status >> 11 & 7) == ((top + 1) & 7);
  if (!popped) uc_reg_write(engine.handle(), UC_X86_REG_ST1, guest.stack[1].data());
}

/// Unicorn's `fisttp` saturates. Hardware gives the most negative value, so it is given that.
template <int Bits>
void make_overflow_indefinite(const Engine& engine) {
  const long double limit = std::ldexp(1.0L, Bits - 1);
  const long double whole = std::trunc(engine.get<long double>(UC_X86_REG_ST0));
  if (std::isnan(whole) || whole < -limit || whole >= limit) engine.set(UC_X86_REG_ST0, -limit);
}

struct HostInstruction {
  std::string_view mnemonic;
  void (*run)(const Engine&);
};

constexpr auto host_instructions = std::to_array<HostInstruction>({
    {"f2xm1", run_on_host<0xF0>},
    {"fyl2x", run_on_host<0xF1>},
    {"fptan", run_on_host<0xF2>},
    {"fpatan", run_on_host<0xF3>},
    {"fxtract", run_on_host<0xF4>},
    {"fprem1", run_on_host<0xF5>},
    {"fprem", run_on_host<0xF8>},
    {"fyl2xp1", run_on_host<0xF9>},
    {"fsincos", run_on_host<0xFB>},
    {"fscale", run_on_host<0xFD>},
    {"fsin", run_on_host<0xFE>},
    {"fcos", run_on_host<0xFF>},
});

}  // namespace

X87Repair repair_for(const Instruction& instruction) {
  for (const auto& [mnemonic, run] : host_instructions) {
    if (instruction.mnemonic == mnemonic) return {run, true};
  }
  if (instruction.mnemonic != "fisttp") return {};
  switch (instruction.operands.at(0).size) {
    case 2: return {make_overflow_indefinite<16>};
    case 4: return {make_overflow_indefinite<32>};
    default: return {make_overflow_indefinite<64>};
  }
}

void store_x87(long double value, std::uint16_t control, std::uint32_t size, std::uint8_t* bytes) {
  control |= mask_all_exceptions;
  std::uint16_t host = 0;
  float single = 0;
  double wide = 0;
  asm volatile("fnstcw %0\n\tfldcw %3\n\tfsts %1\n\tfstl %2\n\tfldcw %0"
               : "+m"(host), "=m"(single), "=m"(wide)
               : "m"(control), "t"(value));
  const void* source = &value;
  if (size == sizeof single) source = &single;
  if (size == sizeof wide) source = &wide;
  std::memcpy(bytes, source, size);
}

}  // namespace doppel::emu
