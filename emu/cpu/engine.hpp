#pragma once

#include <unicorn/unicorn.h>

#include <cstdint>

#include "emu/decode/instruction.hpp"
#include "emu/memory/memory.hpp"

static_assert(UC_API_MAJOR * 10000 + UC_API_MINOR * 100 + UC_API_PATCH >= 20102,
              "doppel needs Unicorn 2.1.2 or later: older ones have hooks that corrupt flags");

namespace doppel::emu {

/// A Unicorn engine, set up as a Windows thread starts.
///
/// Physical memory has two halves. Data accesses go to the guest's Memory. Instructions are
/// fetched from `code`, a private copy, so that patches are invisible to the guest and no store
/// takes Unicorn's slow path for pages that hold code.
class Engine {
 public:
  static constexpr std::uint64_t code_half = 0x80000000;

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

  [[nodiscard]] std::uint32_t eflags() const { return get<std::uint32_t>(UC_X86_REG_EFLAGS); }

  void reset_fpu() const;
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
  void load_segments(Memory& memory, const Arena& arena) const;

  Mapping code_;
  std::uint16_t fpu_control_;
  uc_engine* handle_ = nullptr;
  uc_context* clean_ = nullptr;
  std::uint64_t* registers_ = nullptr;
};

}  // namespace doppel::emu
