#pragma once

#include <unicorn/unicorn.h>

#include <cstdint>

#include "emu/decode/instruction.hpp"
#include "emu/memory/memory.hpp"

#define DOPPEL_UNICORN_VERSION (UC_API_MAJOR * 10000 + UC_API_MINOR * 100 + UC_API_PATCH)
static_assert(DOPPEL_UNICORN_VERSION >= 20102,
              "doppel needs Unicorn 2.1.2 or later: older ones have hooks that corrupt flags");
static_assert(DOPPEL_UNICORN_VERSION <= 20104,
              "doppel needs Unicorn 2.1.4 or earlier: it uses the CPU's state in place, and knows "
              "what these versions get wrong. To allow a later one, see docs/cpu.md");
#undef DOPPEL_UNICORN_VERSION

namespace doppel::emu {

/// A Unicorn engine, set up as a Windows thread starts.
///
/// Physical memory has two halves. Data accesses go to the guest's Memory. Instructions are
/// fetched from `code`, a private copy, so that patches are invisible to the guest and no store
/// takes Unicorn's slow path for pages that hold code.
class Engine {
 public:
  static constexpr std::uint64_t code_half = 0x80000000;
  /// The bits of EFLAGS that are always set in a program.
  static constexpr std::uint32_t fixed_flags = 0x202;

  Engine(Memory& memory, const Arena& arena, std::uint16_t fpu_control);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  [[nodiscard]] uc_engine* handle() const { return handle_; }
  [[nodiscard]] std::uint8_t* code(Address address) const { return code_.data() + address.value; }
  /// The general registers, where the CPU keeps them: a word of 64 bits each.
  [[nodiscard]] std::uint64_t* registers() const { return registers_; }

  template <class T>
  [[nodiscard]] T get(int reg) const {
    T value{};
    uc_reg_read(handle_, reg, &value);
    return value;
  }
  template <class T>
  void set(int reg, T value) const {
    uc_reg_write(handle_, reg, &value);
  }

  /// Hooks `first` to `last`; by default, every address.
  template <class Callback>
  uc_hook hook(int type, Callback* callback, void* data, std::uint64_t first = 1,
               std::uint64_t last = 0) {
    uc_hook added = 0;
    require(
        uc_hook_add(handle_, &added, type, reinterpret_cast<void*>(callback), data, first, last));
    return added;
  }
  void unhook(uc_hook hook) { require(uc_hook_del(handle_, hook)); }

  /// Unicorn brings the flags up to date for an instruction's hook only if it thinks that they
  /// changed since the hook before. It is sure to be right only if every earlier instruction of the
  /// block has a hook.
  [[nodiscard]] std::uint32_t eflags() const { return get<std::uint32_t>(UC_X86_REG_EFLAGS); }

  /// Where a memory operand is, with the registers as they are.
  [[nodiscard]] Address address_of(const Operand& operand) const;

  void reset_fpu() const;
  /// Unicorn's arithmetic notes its exceptions where the guest cannot see them. This copies them to
  /// the x87's status word and to MXCSR.
  void publish_exceptions() const;
  /// Copies them the other way, from one of those two, after it has been changed.
  void adopt_exceptions(int status_register) const;
  /// Returns to the state of a new thread. Unicorn needs this after every exception, since it
  /// takes the next one for a double fault.
  void reset() const { uc_context_restore(handle_, clean_); }

  [[nodiscard]] std::uint32_t x87_depth() const {
    return -(get<std::uint32_t>(UC_X86_REG_FPSW) >> 11) & 7;
  }
  void push_x87(long double value) const;
  long double pop_x87() const;
  /// ST(0) and ST(1), or the low elements of an instruction's SSE registers.
  [[nodiscard]] std::array<double, 2> float_operands(const Instruction& instruction) const;

 private:
  static void require(uc_err error);
  void find_registers();
  [[nodiscard]] std::uint8_t* find_exceptions(int control, std::uint32_t rounding_shift) const;
  void load_segments(Memory& memory, const Arena& arena) const;

  Mapping code_;
  std::uint16_t fpu_control_;
  Address thread_block_;
  uc_engine* handle_ = nullptr;
  uc_context* clean_ = nullptr;
  std::uint64_t* registers_ = nullptr;
  std::uint8_t* x87_exceptions_ = nullptr;
  std::uint8_t* sse_exceptions_ = nullptr;
};

}  // namespace doppel::emu
