#include "emu/cpu/engine.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "emu/cpu/host_fpu.hpp"

namespace doppel::emu {
namespace {

/// A block hook that stores RBP, where generated code keeps the CPU's state, through its last
/// argument.
__attribute__((naked)) void store_cpu_state(uc_engine*, std::uint64_t, std::uint32_t, void*) {
  asm("movq %rbp, (%rcx)\n\tret");
}

constexpr std::uint64_t data_segment(Address base, std::uint32_t limit, std::uint64_t flags) {
  constexpr std::uint64_t present_and_writable = 0x93;
  return (limit & 0xFFFF) | std::uint64_t{base.value & 0xFFFFFF} << 16 |
         present_and_writable << 40 | std::uint64_t{limit >> 16} << 48 | flags << 52 |
         std::uint64_t{base.value >> 24} << 56;
}

/// Invalid, divide by zero, overflow, underflow and inexact. They have the same bits in Unicorn's
/// notes, in the x87's status word and in MXCSR.
constexpr std::uint32_t noted_exceptions = 0x3D;

[[noreturn]] void fail_on_layout() {
  fail("this build of Unicorn keeps its registers in an unknown way; use Unicorn 2.1.2 to 2.1.4");
}

}  // namespace

void Engine::require(uc_err error) {
  if (error != UC_ERR_OK) fail("Unicorn failed: {}", uc_strerror(error));
}

Engine::Engine(Memory& memory, const Arena& arena, std::uint16_t fpu_control)
    : code_(code_half, PROT_READ | PROT_WRITE),
      fpu_control_(fpu_control),
      thread_block_(arena.thread_block().begin) {
  require(uc_open(UC_ARCH_X86, UC_MODE_32, &handle_));
  require(uc_ctl_set_cpu_model(handle_, UC_CPU_X86_HASWELL));
  require(uc_ctl_set_tcg_buffer_size(handle_, 128U << 20));
  require(uc_ctl_tlb_mode(handle_, UC_TLB_VIRTUAL));
  // Without this, a call through a null pointer would look like the end of the run.
  require(uc_ctl_exits_enable(handle_));
  require(uc_mem_map_ptr(handle_, 0, code_half, UC_PROT_READ | UC_PROT_WRITE, memory.at({})));
  require(uc_mem_map_ptr(handle_, code_half, code_half, UC_PROT_READ | UC_PROT_EXEC, code({})));
  load_segments(memory, arena);
  find_registers();
  x87_exceptions_ = find_exceptions(UC_X86_REG_FPCW, 10);
  sse_exceptions_ = find_exceptions(UC_X86_REG_MXCSR, 13);
  reset_fpu();
  set(UC_X86_REG_EFLAGS, fixed_flags);
  require(uc_context_alloc(handle_, &clean_));
  require(uc_context_save(handle_, clean_));
  require(uc_ctl_flush_tlb(handle_));
}

Engine::~Engine() {
  uc_context_free(clean_);
  uc_close(handle_);
}

// uc_reg_read and uc_reg_write would cost more than a short routine does. This finds the array
// that they use, and proves that it is the one.
void Engine::find_registers() {
  constexpr std::uint8_t hlt = 0xF4;
  *code({}) = hlt;
  uc_hook block = 0;
  uc_hook fill = 0;
  const uc_cb_tlbevent_t to_code = [](uc_engine*, std::uint64_t, uc_mem_type, uc_tlb_entry* entry,
                                      void*) {
    *entry = {.paddr = code_half, .perms = UC_PROT_EXEC};
    return true;
  };
  require(uc_hook_add(handle_, &fill, UC_HOOK_TLB_FILL, reinterpret_cast<void*>(to_code), nullptr,
                      1, 0));
  require(uc_hook_add(handle_, &block, UC_HOOK_BLOCK, reinterpret_cast<void*>(&store_cpu_state),
                      static_cast<void*>(&registers_), 1, 0));
  require(uc_ctl_flush_tlb(handle_));
  require(uc_emu_start(handle_, 0, 0, 0, 0));
  require(uc_hook_del(handle_, block));
  // Deleted hooks are only removed by a run.
  require(uc_emu_start(handle_, 0, 0, 0, 0));
  require(uc_hook_del(handle_, fill));
  require(uc_ctl_flush_tb(handle_));

  constexpr std::array names{UC_X86_REG_EAX, UC_X86_REG_ECX, UC_X86_REG_EDX, UC_X86_REG_EBX,
                             UC_X86_REG_ESP, UC_X86_REG_EBP, UC_X86_REG_ESI, UC_X86_REG_EDI};
  for (std::uint32_t index = 0; index < names.size(); ++index) {
    const std::uint32_t mark = 0xD0BBE100 + index;
    set(names[index], mark);
    if (registers_ == nullptr || registers_[index] != mark) fail_on_layout();
    registers_[index] = ~mark;
    if (get<std::uint32_t>(names[index]) != ~mark) fail_on_layout();
  }
}

// Unicorn has no call that gives the exceptions of its arithmetic. They are in the byte after its
// copy of the rounding mode, which is the one byte of the CPU's state that follows that mode.
std::uint8_t* Engine::find_exceptions(int control, std::uint32_t rounding_shift) const {
  auto* const state = reinterpret_cast<std::uint8_t*>(registers_);
  std::vector<std::size_t> offsets(2048);
  std::ranges::iota(offsets, 0);
  for (const std::uint32_t mode : {1U, 2U, 3U, 0U}) {
    set(control, mode << rounding_shift);
    std::erase_if(offsets, [&](std::size_t offset) { return state[offset] != mode; });
  }
  if (offsets.size() != 1) fail_on_layout();
  return state + offsets.front() + 1;
}

void Engine::publish_exceptions() const {
  for (const auto& [reg, noted] : {std::pair{UC_X86_REG_FPSW, *x87_exceptions_},
                                   std::pair{UC_X86_REG_MXCSR, *sse_exceptions_}}) {
    set(reg, (get<std::uint32_t>(reg) & ~noted_exceptions) | (noted & noted_exceptions));
  }
}

void Engine::adopt_exceptions(int status_register) const {
  *(status_register == UC_X86_REG_FPSW ? x87_exceptions_ : sse_exceptions_) =
      static_cast<std::uint8_t>(get<std::uint32_t>(status_register) & noted_exceptions);
}

Address Engine::address_of(const Operand& operand) const {
  const auto value_of = [this](std::optional<Register> reg) {
    return reg ? static_cast<std::uint32_t>(registers_[std::to_underlying(*reg)]) : 0;
  };
  return (operand.in_fs ? thread_block_ : Address{}) + operand.value + value_of(operand.base) +
         value_of(operand.index) * operand.scale;
}

void Engine::load_segments(Memory& memory, const Arena& arena) const {
  const std::array table{std::uint64_t{0}, data_segment({}, 0xFFFFF, 0xC),
                         data_segment(arena.thread_block().begin, page_size - 1, 0x4)};
  memory.write_scratch(arena.cpu_page().begin, table);
  set(UC_X86_REG_GDTR, uc_x86_mmr{.base = arena.cpu_page().begin.value, .limit = sizeof table - 1});
  // Loading FS alone would leave the stack 16 bits wide.
  for (const int segment : {UC_X86_REG_SS, UC_X86_REG_DS, UC_X86_REG_ES}) set(segment, 8);
  set(UC_X86_REG_FS, 16);
}

void Engine::reset_fpu() const {
  std::array<int, 4> names{UC_X86_REG_FPCW, UC_X86_REG_FPSW, UC_X86_REG_FPTAG, UC_X86_REG_MXCSR};
  std::array<std::uint32_t, 4> values{fpu_control_, 0, 0xFFFF, 0x1F80};
  const std::array<void*, 4> pointers{values.data(), &values[1], &values[2], &values[3]};
  uc_reg_write_batch(handle_, names.data(), pointers.data(), names.size());
  *x87_exceptions_ = *sse_exceptions_ = 0;
}

void Engine::push_x87(long double value) const {
  const auto status = get<std::uint32_t>(UC_X86_REG_FPSW);
  const std::uint32_t top = (x87_top(status) + 7) % 8;
  set(UC_X86_REG_FPSW, (status & ~0x3800U) | top << 11);
  set(UC_X86_REG_FPTAG, get<std::uint32_t>(UC_X86_REG_FPTAG) & ~(3U << 2 * top));
  set(UC_X86_REG_ST0, value);
}

long double Engine::pop_x87() const {
  const auto value = get<long double>(UC_X86_REG_ST0);
  const auto status = get<std::uint32_t>(UC_X86_REG_FPSW);
  const std::uint32_t top = x87_top(status);
  set(UC_X86_REG_FPTAG, get<std::uint32_t>(UC_X86_REG_FPTAG) | 3U << 2 * top);
  set(UC_X86_REG_FPSW, (status & ~0x3800U) | ((top + 1) & 7) << 11);
  return value;
}

std::array<double, 2> Engine::float_operands(const Instruction& instruction) const {
  if (group_of(instruction.op) == OpGroup::x87) {
    return {static_cast<double>(get<long double>(UC_X86_REG_ST0)),
            static_cast<double>(get<long double>(UC_X86_REG_ST1))};
  }
  const bool single = is_single_precision(instruction.op);
  std::array<double, 2> values{};
  std::size_t count = 0;
  for (const Operand& operand : instruction.operands) {
    if (operand.bank != Operand::Bank::xmm || count == 2) continue;
    const int reg = UC_X86_REG_XMM0 + operand.number;
    values[count++] =
        single ? get<std::array<float, 4>>(reg)[0] : get<std::array<double, 2>>(reg)[0];
  }
  return values;
}

}  // namespace doppel::emu
