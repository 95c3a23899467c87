#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

#include "emu/memory/mapping.hpp"

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

namespace doppel::emu {

/// A second stack, on which Unicorn stays inside `uc_emu_start` from one run to the next.
/// It uses Boost.Context's bare switch, which can be left suspended and allocates nothing.
class Fiber {
 public:
  /// `body` never returns.
  Fiber(void (*body)(void*), void* data)
      : body_(body),
        data_(data),
        other_(boost::context::detail::make_fcontext(stack_.data() + size, size, start)) {}
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
#if __has_feature(address_sanitizer)
  ~Fiber() { __asan_unpoison_memory_region(stack_.data(), size); }
#endif

  /// Goes from the caller's stack to the fiber's, or back.
  [[gnu::always_inline]] void toggle() {
    void* fake_stack = nullptr;
    leave(&fake_stack);
    other_ = boost::context::detail::jump_fcontext(other_, this).fctx;
    arrive(fake_stack);
  }

 private:
  static constexpr std::size_t size = 1 << 20;

  static void start(boost::context::detail::transfer_t from) {
    auto* self = static_cast<Fiber*>(from.data);
    self->other_ = from.fctx;
    self->arrive(nullptr);
    self->body_(self->data_);
  }

#if __has_feature(address_sanitizer)
  void leave(void** fake) { __sanitizer_start_switch_fiber(fake, other_bottom_, other_size_); }
  void arrive(void* fake) { __sanitizer_finish_switch_fiber(fake, &other_bottom_, &other_size_); }
#else
  void leave(void**) {}
  void arrive(void*) {}
#endif

  Mapping stack_{size, PROT_READ | PROT_WRITE};
  [[maybe_unused]] const void* other_bottom_ = stack_.data();
  [[maybe_unused]] std::size_t other_size_ = size;
  void (*body_)(void*);
  void* data_;
  boost::context::detail::fcontext_t other_;
};

}  // namespace doppel::emu
