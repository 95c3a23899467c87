// The linker sends the calls that -fsanitize-coverage inserts here (--wrap, in compiler.cmake).

#include "harness/probes/probes.hpp"

extern "C" {
// The linker gathers Clang's counters between the first two.
[[gnu::weak]] extern std::uint8_t __start___sancov_cntrs[];
[[gnu::weak]] extern std::uint8_t __stop___sancov_cntrs[];
}

namespace doppel {

Probes probes;

std::span<std::uint8_t> inline_counters() {
  return {+__start___sancov_cntrs, +__stop___sancov_cntrs};
}

}  // namespace doppel

using doppel::probes;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define DOPPEL_COMPARE(name, Word)                                                                 \
  void __wrap___sanitizer_cov_trace_##name(Word left, Word right) {                                \
    if (probes.on_compare == nullptr) [[likely]]                                                   \
      return;                                                                                      \
    probes.on_compare({reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)), left, right, \
                       sizeof(Word)});                                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

DOPPEL_COMPARE(cmp1, std::uint8_t)
DOPPEL_COMPARE(cmp2, std::uint16_t)
DOPPEL_COMPARE(cmp4, std::uint32_t)
DOPPEL_COMPARE(cmp8, std::uint64_t)
DOPPEL_COMPARE(const_cmp1, std::uint8_t)
DOPPEL_COMPARE(const_cmp2, std::uint16_t)
DOPPEL_COMPARE(const_cmp4, std::uint32_t)
DOPPEL_COMPARE(const_cmp8, std::uint64_t)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define DOPPEL_BYTES(Result, name, parameters, arguments, most, is_text) \
  Result __real_##name parameters;                                       \
  Result __wrap_##name parameters {                                      \
    if (probes.on_byte_compare != nullptr) [[unlikely]]                  \
      probes.on_byte_compare({left, right, most, is_text});              \
    return __real_##name arguments;                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

DOPPEL_BYTES(int, strcmp, (const char* left, const char* right), (left, right), SIZE_MAX, true)
DOPPEL_BYTES(int, strcasecmp, (const char* left, const char* right), (left, right), SIZE_MAX, true)
DOPPEL_BYTES(char*, strstr, (const char* left, const char* right), (left, right), SIZE_MAX, true)
DOPPEL_BYTES(int, strncmp, (const char* left, const char* right, std::size_t most),
             (left, right, most), most, true)
DOPPEL_BYTES(int, strncasecmp, (const char* left, const char* right, std::size_t most),
             (left, right, most), most, true)
DOPPEL_BYTES(int, memcmp, (const char* left, const char* right, std::size_t most),
             (left, right, most), most, false)

// Only GCC reports floats. They are dropped, so that both compilers' ports guide a search alike.
void __wrap___sanitizer_cov_trace_cmpf(float, float) {}
void __wrap___sanitizer_cov_trace_cmpd(double, double) {}

/// `arms` holds their count, their width in bits, then their values.
void __wrap___sanitizer_cov_trace_switch(std::uint64_t value, const std::uint64_t* arms) {
  if (probes.on_compare == nullptr) return;
  for (const std::uint64_t& arm : std::span(arms + 2, arms[0])) {
    probes.on_compare({reinterpret_cast<std::uintptr_t>(&arm), value, arm,
                       static_cast<std::uint32_t>((arms[1] + 7) / 8)});
  }
}

void __wrap___sanitizer_cov_trace_pc() {
  if (probes.counters == nullptr) [[likely]]
    return;
  // Measured from this function, a block is the same number wherever the program is loaded.
  const auto offset = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)) -
                      reinterpret_cast<std::uintptr_t>(&__wrap___sanitizer_cov_trace_pc);
  const auto block = static_cast<std::uint32_t>(offset * 0x9E3779B97F4A7C15 >> 48);
  ++probes.counters[(block ^ probes.last_block) % doppel::Probes::counter_count];
  // Shifted, so that A to B and B to A are different edges.
  probes.last_block = block >> 1;
}

}  // extern "C"
