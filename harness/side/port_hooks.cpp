// What instrumented port code calls. The linker sends these here (--wrap, in CMakeLists.txt),
// because the sanitizer's own runtime would end the process, or report each place only once.

#include <array>
#include <cstdint>

#include "harness/side/guard.hpp"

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

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define DOPPEL_UNDEFINED(check, what)                                            \
  [[noreturn]] void __wrap___ubsan_handle_##check(const SourceLocation* where) { \
    undefined(what, where);                                                      \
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
