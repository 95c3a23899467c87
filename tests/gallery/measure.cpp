// Prints the table of docs/gallery.md: how many cases each faulty port survives.

#include <algorithm>
#include <chrono>
#include <cmath>

#include "emu/support/format.hpp"
#include "harness/drive/check.hpp"
#include "harness/judge/pair.hpp"
#include "harness/support/random.hpp"
#include "tests/subjects.hpp"

namespace doppel {
namespace {

constexpr std::uint64_t seeds = 11;
constexpr std::uint64_t most_uniform_cases = 1'000'000;
constexpr std::uint64_t never = ~std::uint64_t{0};

struct Detection {
  std::uint64_t cases = never;
  double milliseconds = 0;
};

bool detects(Verdict verdict) {
  return verdict == Verdict::diverge || verdict == Verdict::inconclusive;
}

Detection by_check(const Routine& routine, std::uint64_t seed) {
  Pair pair(linked_project().subject(routine));
  Detection found;
  std::uint64_t cases = 0;
  const auto start = std::chrono::steady_clock::now();
  const auto observe = [&](const Case&, const Judgement& judgement) {
    ++cases;
    if (!detects(judgement.verdict) || found.cases != never) return;
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    found = {cases, time.count()};
  };
  check(pair, {.seed = seed, .use_corpus = false, .observe = observe});
  return found;
}

/// Every bit of every number is random.
std::uint64_t by_uniform_input(const Routine& routine, std::uint64_t seed) {
  Pair pair(linked_project().subject(routine));
  Random random(seed);
  Case values = pair.world.initial_case();
  for (std::uint64_t cases = 1; cases <= most_uniform_cases; ++cases) {
    for (const Scalar& scalar : pair.schema.scalars) {
      if (scalar.role != Scalar::Role::number) continue;
      scalar.set(values, scalar.numbers->fit(random.next()));
    }
    if (detects(pair.judge(values).verdict)) return cases;
  }
  return never;
}

std::string median(std::vector<std::uint64_t> counts, std::string_view if_never) {
  std::ranges::sort(counts);
  const std::uint64_t middle = counts[counts.size() / 2];
  return middle == never ? std::string(if_never) : fmt::to_string(middle);
}

void print_row(const Routine& routine) {
  std::vector<std::uint64_t> checked;
  std::vector<std::uint64_t> uniform;
  double slowest = 0;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const Detection found = by_check(routine, seed);
    checked.push_back(found.cases);
    slowest = std::max(slowest, found.milliseconds);
    uniform.push_back(by_uniform_input(routine, seed));
  }
  fmt::println("| `{}` | {} of {} | {:.0f} | {} | {} |", routine.name,
               seeds - static_cast<std::uint64_t>(std::ranges::count(checked, never)), seeds,
               std::ceil(slowest), median(checked, "not found"),
               median(uniform, fmt::format("over {}", most_uniform_cases)));
}

}  // namespace
}  // namespace doppel

int main() {
  fmt::println("| Routine | Seeds that find it | Slowest, ms | Cases, `check` | Cases, uniform |");
  fmt::println("|---|---|---|---|---|");
  for (const doppel::Routine* routine : doppel::registered_suite().select({"faulty"})) {
    doppel::print_row(*routine);
  }
}
