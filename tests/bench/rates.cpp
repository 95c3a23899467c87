#include <csetjmp>

#include "harness/search/generator.hpp"
#include "measure.hpp"
#include "plain.hpp"

extern "C" int LLVMFuzzerRunDriver(int* count, char*** arguments,
                                   int (*test)(const std::uint8_t*, std::size_t));

namespace doppel::bench {
namespace {

__attribute__((section("__libfuzzer_extra_counters"),
               aligned(8))) std::array<std::uint8_t, emu::Edges::counter_count>
    block_counters;

/// Seconds for `costs.size()` cases. `run` is given each case's index.
template <class Run>
double time_cases(Pair& pair, const std::vector<std::int64_t>& costs, Run run) {
  Generator generator(pair, 1);
  Case values = pair.world.initial_case();
  generator.fresh(values);
  return seconds_of([&] {
    for (std::size_t index = 0; index < costs.size(); ++index) {
      generator.next(values, index == 0 ? 0 : costs[index - 1]);
      if (run(values, index) == Verdict::diverge) fail("{} diverges", pair.subject.routine.name);
    }
  });
}

}  // namespace

Row measure_check(const Subject& subject) {
  constexpr double long_enough = 0.04;
  constexpr std::int32_t rounds = 7;
  Pair pair(subject);
  std::vector<std::int64_t> costs(256);
  std::vector<std::uint8_t> compared;
  const auto doppel = [&](const Case& values, std::size_t index) {
    const Judgement judgement = pair.judge(values);
    const Verdict verdict = judgement.verdict;
    costs[index] = judgement.cost;
    compared[index] = verdict == Verdict::agree ? 1 : 0;
    return verdict;
  };
  // The first run of each size meets new code, which is slow.
  for (;; costs.resize(costs.size() * 2)) {
    compared.resize(costs.size());
    time_cases(pair, costs, doppel);
    if (time_cases(pair, costs, doppel) >= long_enough) break;
  }

  PlainHarness plain(pair);
  double ours = 1e9;
  double theirs = 1e9;
  double shared = 1e9;
  for (std::int32_t round = 0; round < rounds; ++round) {
    ours = std::min(ours, time_cases(pair, costs, doppel));
    theirs = std::min(theirs, time_cases(pair, costs, [&](const Case& values, std::size_t) {
                        return plain.run(values);
                      }));
    shared = std::min(shared, time_cases(pair, costs, [&](const Case& values, std::size_t index) {
                        static Outcome outcome;
                        if (compared[index] != 0) {
                          pair.world.load(values);
                          pair.port->run(values, outcome);
                        }
                        return Verdict::agree;
                      }));
  }
  const auto count = static_cast<double>(costs.size());
  return {"check " + subject.routine.name,
          "cases/s",
          count / ours,
          "plain",
          count / theirs,
          count / shared};
}

double plain_fuzz_rate(const Subject& subject, double seconds) {
  Pair pair(subject);
  Case values = pair.world.initial_case();
  PlainHarness plain(pair);
  plain.counters = block_counters.data();
  // libFuzzer's driver never returns.
  static std::jmp_buf done;
  static std::uint64_t cases = 0;
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  static std::function<void(std::span<const std::uint8_t>)> test;
  test = [&](std::span<const std::uint8_t> raw) {
    pair.schema.decode(raw, values);
    if (plain.run(values) == Verdict::diverge) fail("{} diverges", subject.routine.name);
    if (++cases % 16 == 0 && std::chrono::steady_clock::now() > end) std::longjmp(done, 1);
  };
  std::vector<std::string> words{"plain",
                                 "-seed=1",
                                 "-verbosity=0",
                                 "-print_funcs=0",
                                 "-len_control=0",
                                 "-handle_segv=0",
                                 "-close_fd_mask=3",
                                 fmt::format("-max_len={}", pair.schema.longest_encoding())};
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  auto count = static_cast<int>(words.size());
  char** arguments = pointers.data();
  if (std::freopen("/dev/null", "w", stderr) == nullptr) fail("cannot silence libFuzzer");
  if (setjmp(done) == 0) {
    LLVMFuzzerRunDriver(&count, &arguments, [](const std::uint8_t* data, std::size_t size) {
      test({data, size});
      return 0;
    });
  }
  return static_cast<double>(cases) / seconds;
}

}  // namespace doppel::bench
