#include "harness/fuzz/libfuzzer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "emu/cpu/edges.hpp"
#include "emu/support/format.hpp"
#include "harness/probes/probes.hpp"

extern "C" void __real___sanitizer_cov_trace_cmp4(std::uint32_t, std::uint32_t);
extern "C" void __real___sanitizer_cov_trace_cmp8(std::uint64_t, std::uint64_t);
extern "C" int LLVMFuzzerRunDriver(int* count, char*** arguments,
                                   int (*test)(const std::uint8_t*, std::size_t));

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned /*seed*/) {
  return doppel::custom_mutator(data, size, most);
}

namespace doppel {
namespace {

[[gnu::used, gnu::retain, gnu::section("__libfuzzer_extra_counters")]] alignas(64) std::uint8_t
    counters_of_original[emu::Edges::counter_count];

[[gnu::used, gnu::retain, gnu::section("__libfuzzer_extra_counters")]] alignas(64) std::uint8_t
    counters_of_port[Probes::counter_count];

}  // namespace

std::size_t (*custom_mutator)(std::uint8_t*, std::size_t, std::size_t) = nullptr;

std::span<std::uint8_t> original_counters() { return counters_of_original; }
std::span<std::uint8_t> port_edge_counters() { return counters_of_port; }

void send_compares_to_libfuzzer() {
  probes.on_compare = [](const PortCompare& compare) {
    // Only these two sizes feed the tables of libFuzzer's mutator.
    if (compare.size == 8) __real___sanitizer_cov_trace_cmp8(compare.left, compare.right);
    if (compare.size == 4) {
      __real___sanitizer_cov_trace_cmp4(static_cast<std::uint32_t>(compare.left),
                                        static_cast<std::uint32_t>(compare.right));
    }
  };
}

void silence_output() {
  const int nowhere = ::open("/dev/null", O_WRONLY);
  ::dup2(nowhere, STDOUT_FILENO);
  ::dup2(nowhere, STDERR_FILENO);
}

void run_libfuzzer(std::size_t longest_input, std::uint64_t seed,
                   int (*test)(const std::uint8_t*, std::size_t)) {
  std::vector<std::string> words{
      "doppel", fmt::format("-seed={}", seed % 0x7FFFFFFF + 1),
      fmt::format("-max_len={}", longest_input), "-len_control=0",
      "-entropic_scale_per_exec_time=1", "-verbosity=0", "-print_funcs=0", "-reload=0",
      // The harness and the parent process watch over the port, so libFuzzer must not.
      "-timeout=0", "-rss_limit_mb=0", "-detect_leaks=0", "-purge_allocator_interval=-1",
      "-report_slow_units=100000"};
  for (const char* signal : {"segv", "bus", "abrt", "ill", "fpe", "trap", "int", "term", "xfsz"}) {
    words.push_back(fmt::format("-handle_{}=0", signal));
  }
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  auto count = static_cast<int>(words.size());
  char** arguments = pointers.data();
  LLVMFuzzerRunDriver(&count, &arguments, test);
  fail("libFuzzer stopped before its time");
}

}  // namespace doppel
