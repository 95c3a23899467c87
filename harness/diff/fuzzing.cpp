#include "harness/diff/fuzzing.hpp"

#include <algorithm>

#include "emu/support/files.hpp"
#include "harness/diff/case_text.hpp"
#include "harness/fuzz/libfuzzer.hpp"
#include "harness/support/progress.hpp"

namespace doppel::diff {
namespace {

constexpr std::size_t longest_input = 256U << 10;
constexpr int not_for_corpus = -1;

/// libFuzzer keeps the corpus and picks from it. Its inputs are cases as their files have them.
class PairFuzzer {
 public:
  PairFuzzer(PairCheck& check, double seconds, std::filesystem::path seeds,
             std::function<void(const char*)> finish)
      : check_(check),
        judge_(check.judge),
        seconds_(seconds),
        seeds_(std::move(seeds)),
        finish_(std::move(finish)) {
    for (const PairSearch::Kept& kept : check.search.kept) proposals_.push_back(kept.values);
  }

  int test(std::string_view input) {
    save_new();
    if (stopwatch_.seconds() >= seconds_ || check_.is_settled()) finish_(nullptr);
    if (input != held_text_) return not_for_corpus;
    const std::uint64_t known = check_.search.compared();
    if (!check_.search.take(held_)) finish_(nullptr);
    if (check_.search.compared() == known) return not_for_corpus;
    count_edges(judge_.sides[original]->trace, original_counters());
    count_edges(judge_.sides[rebuilt]->trace, port_edge_counters());
    return 0;
  }

  std::size_t mutate(std::uint8_t* data, std::size_t size, std::size_t most) {
    const std::string_view input = as_text({data, size});
    if (proposals_.empty() && input.starts_with("doppel") && !judge_.random.one_in(16)) {
      held_ = input == held_text_ ? held_ : parse_case(judge_, input, "libFuzzer's input").values;
      if (judge_.random.one_in(32)) {
        if (judge_.random.one_in(32)) check_.search.steering.forget();
        check_.search.steering.steer(held_, false, [this](InventedCase values) {
          return proposals_.push_back(std::move(values)), true;
        });
      }
      judge_.run(judge_.random.pick(both_builds), held_ = InventedCase(held_));
      std::vector<Read> reads = judge_.sides[original]->memory.reads;
      reads.append_range(judge_.sides[rebuilt]->memory.reads);
      held_ = check_.search.mutant_of(held_, reads);
    } else if (proposals_.empty()) {
      held_ = check_.search.fresh();
    } else {
      held_ = std::move(proposals_.back());
      proposals_.pop_back();
    }
    held_text_ = format_case(judge_, held_, {});
    if (held_text_.size() > most)
      held_text_ = format_case(judge_, held_ = check_.search.fresh(), {});
    std::ranges::copy(held_text_, data);
    return held_text_.size();
  }

  void give_up(const char* message) const { finish_(message); }

 private:
  static void count_edges(const emu::Trace& trace, std::span<std::uint8_t> counters) {
    for (std::size_t at = 0; at + 1 < trace.steps.size(); ++at) {
      const emu::Instruction& instruction = *trace.steps[at].instruction;
      const bool selects = instruction.condition && instruction.selects();
      if (instruction.flow == emu::Flow::next && !selects) continue;
      const Address to =
          selects ? Address{emu::holds(*instruction.condition, trace.steps[at].eflags) ? 1U : 0U}
                  : trace.steps[at + 1].instruction->address;
      ++counters[mix(emu::Edges::key_of(instruction.address, to)) % counters.size()];
    }
  }

  void save_new() {
    for (; saved_ < check_.search.kept.size(); ++saved_) {
      if (saved_ < check_.saved_cases_kept) continue;
      const std::string text = format_case(judge_, check_.search.kept[saved_].values, {});
      replace_file(seeds_ / (sha256(text).substr(0, 16) + ".case"), text);
    }
  }

  PairCheck& check_;
  PairJudge& judge_;
  Stopwatch stopwatch_;
  double seconds_;
  std::filesystem::path seeds_;
  std::function<void(const char*)> finish_;
  std::vector<InventedCase> proposals_;
  InventedCase held_;
  std::string held_text_ = "none";
  std::size_t saved_ = 0;
};

PairFuzzer* fuzzer = nullptr;

/// An exception cannot pass through libFuzzer.
template <class Call>
auto guarded(Call call) noexcept {
  try {
    return call();
  } catch (const std::exception& error) {
    fuzzer->give_up(error.what());
  }
  std::abort();
}

}  // namespace

void fuzz(PairCheck& check, double seconds, std::uint64_t seed, const std::filesystem::path& seeds,
          const std::function<void(const char* error)>& finish) {
  PairFuzzer own(check, seconds, seeds, finish);
  fuzzer = &own;
  custom_mutator = [](std::uint8_t* data, std::size_t size, std::size_t most) {
    return guarded([=] { return fuzzer->mutate(data, size, most); });
  };
  silence_output();
  run_libfuzzer(longest_input, seed, [](const std::uint8_t* data, std::size_t size) {
    return guarded([=] { return fuzzer->test(as_text({data, size})); });
  });
}

}  // namespace doppel::diff
