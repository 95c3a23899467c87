#pragma once

/// What every user of libFuzzer in a process shares.

#include <cstdint>
#include <span>

namespace doppel {

/// LLVMFuzzerCustomMutator calls this.
extern std::size_t (*custom_mutator)(std::uint8_t* data, std::size_t size, std::size_t most);

/// The counters that libFuzzer reads besides those in the program: for the original, and for the
/// port.
std::span<std::uint8_t> original_counters();
std::span<std::uint8_t> port_edge_counters();

/// From now on, libFuzzer learns the values that instrumented code compares.
void send_compares_to_libfuzzer();

/// For libFuzzer's own log, and whatever a port prints a million times.
void silence_output();
/// Runs libFuzzer for ever: `test` has to end the process.
[[noreturn]] void run_libfuzzer(std::size_t longest_input, std::uint64_t seed,
                                int (*test)(const std::uint8_t*, std::size_t));

}  // namespace doppel
