#include "emu/cpu/host_fpu.hpp"

#include <cstring>

#include "emu/cpu/engine.hpp"

namespace doppel::emu {

X87State read_x87(const Engine& engine) {
  engine.publish_exceptions();
  X87State state{.control = engine.get<std::uint32_t>(UC_X86_REG_FPCW) | all_x87_exceptions,
                 .status = engine.get<std::uint32_t>(UC_X86_REG_FPSW),
                 .tags = engine.get<std::uint32_t>(UC_X86_REG_FPTAG)};
  uc_reg_read(engine.handle(), UC_X86_REG_ST0, state.stack[0].data());
  uc_reg_read(engine.handle(), UC_X86_REG_ST1, state.stack[1].data());
  return state;
}

void write_x87(const Engine& engine, const X87State& state, std::uint32_t count) {
  engine.set(UC_X86_REG_FPSW, state.status);
  engine.adopt_exceptions(UC_X86_REG_FPSW);
  engine.set(UC_X86_REG_FPTAG, state.tags);
  if (count > 0) uc_reg_write(engine.handle(), UC_X86_REG_ST0, state.stack[0].data());
  if (count > 1) uc_reg_write(engine.handle(), UC_X86_REG_ST1, state.stack[1].data());
}

void store_x87(long double value, std::uint16_t control, std::uint32_t size, std::uint8_t* bytes) {
  control |= all_x87_exceptions;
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
