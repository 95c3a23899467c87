// What instrumented port code calls. The linker sends these here (--wrap, in CMakeLists.txt),
// because the sanitizer's own runtime would end the process, or report each place only once.

#include <array>
#include <cstdint>

#include "harness/compare/guard.hpp"
#include "harness/compare/port_compares.hpp"

namespace {

using doppel::Outcome;

/// Builds the message without allocating, since `abandon` does not return to free it.
template <class... Arguments>
[[noreturn]] void stop_port(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::array<char, 400> text;
  const auto end =
      fmt::format_to_n(text.data(), text.size(), format, std::forward<Arguments>(arguments)...);
  doppel::abandon(Outcome::Ending::failed, {text.data(), end.out});
}

/// How the data of every UBSan check starts.
struct SourceLocation {
  const char* file;
  std::uint32_t line;
};

[[noreturn]] void undefined(const char* what, const SourceLocation* where) {
  if (doppel::guard_state.escape == nullptr && where->file != nullptr) {
    stop_port("has undefined behaviour at {}:{}: {}", where->file, where->line, what);
  }
  stop_port("has undefined behaviour: {}", what);
}

[[gnu::noinline]] void log_compare(std::uintptr_t site, std::uint64_t left, std::uint64_t right,
                                   std::uint32_t size) {
  constexpr std::size_t limit = 4096;
  std::vector<doppel::PortCompare>& log = *doppel::port_compare_sinks.log;
  if (log.size() < limit) log.push_back({site, left, right, size});
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define DOPPEL_UNDEFINED(check, what)                                            \
  [[noreturn]] void __wrap___ubsan_handle_##check(const SourceLocation* where) { \
    undefined(what, where);                                                      \
  }

#define DOPPEL_COMPARE(name, Word)                                                            \
  void __real___sanitizer_cov_trace_##name(Word, Word);                                       \
  void __wrap___sanitizer_cov_trace_##name(Word left, Word right) {                           \
    if (doppel::port_compare_sinks.log != nullptr) [[unlikely]] {                             \
      log_compare(reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)), left, right, \
                  sizeof(Word));                                                              \
    } else if (doppel::port_compare_sinks.fuzzer) {                                           \
      [[clang::musttail]] return __real___sanitizer_cov_trace_##name(left, right);            \
    }                                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

DOPPEL_UNDEFINED(add_overflow_abort, "a signed addition overflows")
DOPPEL_UNDEFINED(sub_overflow_abort, "a signed subtraction overflows")
DOPPEL_UNDEFINED(mul_overflow_abort, "a signed multiplication overflows")
DOPPEL_UNDEFINED(negate_overflow_abort, "the most negative value is negated")
DOPPEL_UNDEFINED(divrem_overflow_abort, "a division is by zero or overflows")
DOPPEL_UNDEFINED(shift_out_of_bounds_abort, "a shift count is out of range")
DOPPEL_UNDEFINED(out_of_bounds_abort, "an index is out of bounds")
DOPPEL_UNDEFINED(type_mismatch_v1_abort, "a pointer is null or misaligned")
DOPPEL_UNDEFINED(vla_bound_not_positive_abort, "an array's size is not positive")
DOPPEL_UNDEFINED(float_cast_overflow_abort, "a float does not fit the integer it is cast to")
DOPPEL_UNDEFINED(load_invalid_value_abort, "a bool or an enum holds an invalid value")
DOPPEL_UNDEFINED(invalid_builtin_abort, "a built-in function has an invalid argument")
DOPPEL_UNDEFINED(nonnull_arg_abort, "null is passed where it is not allowed")
DOPPEL_UNDEFINED(nonnull_return_v1_abort, "null is returned where it is not allowed")
DOPPEL_UNDEFINED(pointer_overflow_abort, "pointer arithmetic overflows or starts from null")
DOPPEL_UNDEFINED(alignment_assumption_abort, "a pointer is not aligned as assumed")
DOPPEL_UNDEFINED(function_type_mismatch_abort, "a function is called as another type")
DOPPEL_UNDEFINED(builtin_unreachable, "unreachable code is reached")
DOPPEL_UNDEFINED(missing_return, "a function ends without returning a value")

DOPPEL_COMPARE(cmp1, std::uint8_t)
DOPPEL_COMPARE(cmp2, std::uint16_t)
DOPPEL_COMPARE(cmp4, std::uint32_t)
DOPPEL_COMPARE(cmp8, std::uint64_t)
DOPPEL_COMPARE(const_cmp1, std::uint8_t)
DOPPEL_COMPARE(const_cmp2, std::uint16_t)
DOPPEL_COMPARE(const_cmp4, std::uint32_t)
DOPPEL_COMPARE(const_cmp8, std::uint64_t)

void __real___sanitizer_cov_trace_switch(std::uint64_t, std::uint64_t*);

/// `arms` holds their count, their width in bits, then their values.
void __wrap___sanitizer_cov_trace_switch(std::uint64_t value, std::uint64_t* arms) {
  if (doppel::port_compare_sinks.log != nullptr) {
    for (std::uint64_t* arm = arms + 2; arm < arms + 2 + arms[0]; ++arm) {
      log_compare(reinterpret_cast<std::uintptr_t>(arm), value, *arm,
                  static_cast<std::uint32_t>((arms[1] + 7) / 8));
    }
  } else if (doppel::port_compare_sinks.fuzzer) {
    [[clang::musttail]] return __real___sanitizer_cov_trace_switch(value, arms);
  }
}

/// std::__glibcxx_assert_fail: an index outside a std::array or a span, for one.
[[noreturn]] void __wrap__ZSt21__glibcxx_assert_failPKciS0_S0_(const char*, int, const char*,
                                                               const char* condition) {
  stop_port("has undefined behaviour: the standard library requires {}",
            condition != nullptr ? condition : "otherwise");
}

[[noreturn]] void __wrap___assert_fail(const char* condition, const char*, unsigned, const char*) {
  stop_port("failed the assertion {}", condition);
}

[[noreturn]] void __real_exit(int);

[[noreturn]] void __wrap_exit(int code) {
  if (doppel::guard_state.escape != nullptr) stop_port("called exit({})", code);
  __real_exit(code);
}

}  // extern "C"
