#pragma once

#include <cstddef>
#include <cstdint>

#include "emu/memory/mapping.hpp"

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

namespace doppel::emu {

/// A second stack, on which Unicorn stays inside `uc_emu_start` from one run to the next.
///
/// A general switch, such as Boost.Context's, leaves the host's predictions of returns out of step,
/// so that every return after it is mispredicted. Here `resume` is a call and `suspend` is its
/// return, which costs one misprediction when a hook ends with `suspend`. The two stacks share the
/// host's floating-point modes.
class Fiber {
 public:
  /// `body` never returns.
  Fiber(void (*body)(void*), void* data) : body_(body), data_(data) {
    // What `resume` pops, then a null return address for `start`.
    auto* top = reinterpret_cast<std::uintptr_t*>(stack_.data() + size);
    top[-2] = reinterpret_cast<std::uintptr_t>(&start);
    other_ = top - 2 - saved_registers;
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
#if __has_feature(address_sanitizer)
  ~Fiber() { __asan_unpoison_memory_region(stack_.data(), size); }
#endif

  /// Runs the fiber until it calls `suspend`.
  [[gnu::always_inline]] void resume() { cross(switch_in); }
  [[gnu::always_inline]] void suspend() { cross(switch_out); }

 private:
  static constexpr std::size_t size = 1 << 20;
  static constexpr std::size_t saved_registers = 6;

#define DOPPEL_SWAP_STACKS                                            \
  "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;" \
  "mov (%rsi), %rax; mov %rsp, (%rsi); mov %rax, %rsp;"               \
  "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp;"
  [[gnu::naked]] static void switch_in(Fiber*, void**) {
    asm(DOPPEL_SWAP_STACKS "pop %rax; jmp *%rax");
  }
  /// The first `ret` uses up the prediction for the hook's own return.
  [[gnu::naked]] static void switch_out(Fiber*, void**) {
    asm(DOPPEL_SWAP_STACKS "lea 1f(%rip), %rax; push %rax; ret; 1: ret");
  }
#undef DOPPEL_SWAP_STACKS

  static void start(Fiber* self) {
    self->arrive(nullptr);
    self->body_(self->data_);
  }

#if __has_feature(address_sanitizer)
  void cross(void (*swap)(Fiber*, void**)) {
    void* fake = nullptr;
    __sanitizer_start_switch_fiber(&fake, other_bottom_, other_size_);
    swap(this, &other_);
    arrive(fake);
  }
  void arrive(void* fake) { __sanitizer_finish_switch_fiber(fake, &other_bottom_, &other_size_); }
#else
  [[gnu::always_inline]] void cross(void (*swap)(Fiber*, void**)) { swap(this, &other_); }
  void arrive(void*) {}
#endif

  Mapping stack_{size, PROT_READ | PROT_WRITE};
  [[maybe_unused]] const void* other_bottom_ = stack_.data();
  [[maybe_unused]] std::size_t other_size_ = size;
  void (*body_)(void*);
  void* data_;
  void* other_;  ///< The stack pointer of whichever side is not running.
};

}  // namespace doppel::emu
