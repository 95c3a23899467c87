#include "harness/diff/explain.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "harness/compare/inlining.hpp"
#include "harness/diff/case_text.hpp"

namespace doppel::diff {
namespace {

constexpr std::size_t most_steps_shown = 8;
constexpr std::size_t most_inputs_shown = 40;

class Shrinker {
 public:
  Shrinker(PairJudge& judge, InventedCase values)
      : judge_(judge), best_(std::move(values)), limit_(judge.effort + 600'000) {}

  InventedCase shrink() && {
    const Ruling first = judge_.as_it_is(best_);
    if (!first.diverges()) return std::move(best_);
    fault_ = first.discrepancy->fault();
    keep([](InventedCase& values) { values.seed = 0; });
    keep([](InventedCase& values) { values.garbage = InventedCase{}.garbage; });
    for (std::size_t at = best_.effects.size(); at-- > 0;)
      keep([at](InventedCase& values) {
        values.effects.erase(values.effects.begin() + static_cast<std::ptrdiff_t>(at));
      });
    for (int round = 0; round < 2; ++round) {
      drop(places());
      for (const Place place : places()) simplify(place);
    }
    drop(places());
    return std::move(best_);
  }

 private:
  [[nodiscard]] std::vector<Place> places() const {
    std::vector<Place> all(std::from_range, best_.values | std::views::keys);
    std::ranges::sort(all);
    return all;
  }

  bool keep(const auto& change) {
    if (judge_.effort > limit_) return false;
    InventedCase changed = best_;
    change(changed);
    // The run adds all that it reads.
    InventedCase tried = changed;
    const Ruling ruling = judge_.as_it_is(tried);
    if (!ruling.diverges() || ruling.discrepancy->fault() != fault_) return false;
    best_ = std::move(changed);
    return true;
  }

  void drop(std::span<const Place> some) {
    const auto erase_all = [some](InventedCase& values) {
      for (const Place place : some) values.values.erase(place);
    };
    if (some.empty() || keep(erase_all) || some.size() == 1) return;
    drop(some.subspan(some.size() / 2));
    drop(some.first(some.size() / 2));
  }

  void simplify(Place place) {
    const auto set = [&](Input input) {
      return input != best_.values[place] &&
             keep([&](InventedCase& values) { values.values[place] = input; });
    };
    const Input input = best_.values[place];
    const Hint::Kind kind = judge_.world.inventor.kind_of(place);
    if (set({}) || input.region != Places::none) return;
    if (kind == Hint::Kind::single || kind == Hint::Kind::double_high) {
      set({.bits = kind == Hint::Kind::single ? 0x3F800000U : 0x3FF00000U});
      return;
    }
    if (input.bits == 1 || set({.bits = 1})) return;
    if (kind == Hint::Kind::bytes || kind == Hint::Kind::halves) {
      for (std::uint32_t byte = 4; byte-- > 0;)
        set({.bits = best_.values[place].bits & ~(0xFFU << 8 * byte)});
      return;
    }
    for (std::int32_t step = static_cast<std::int32_t>(input.bits) / 2; step != 0; step /= 2)
      set({.bits = best_.values[place].bits - static_cast<std::uint32_t>(step)});
  }

  PairJudge& judge_;
  InventedCase best_;
  std::uint64_t limit_;
  std::string fault_;
};

/// The steps that a build's value was computed from, latest first. Where it has no such value, they
/// start at the branch that led it there.
std::vector<std::size_t> steps_behind(const emu::Trace& trace, const Discrepancy& discrepancy,
                                      Build build) {
  std::size_t end = std::min<std::size_t>(discrepancy.steps[build], trace.steps.size());
  std::vector<std::size_t> steps;
  if (const std::optional<Word>& word = discrepancy.words[build]) {
    end = std::min<std::size_t>(word->step, trace.steps.size());
    steps = emu::slice(trace, end, word->location());
  } else if (discrepancy.kind == Discrepancy::Kind::result) {
    steps = emu::slice(trace, end, {emu::x87_state});
  } else if (discrepancy.kind == Discrepancy::Kind::ending && build == rebuilt && end > 0) {
    return {end - 1};
  }
  if (!steps.empty() || end == 0) return steps;
  std::size_t branch = end;
  while (branch > 0 && trace.steps[branch - 1].instruction->flow != emu::Flow::branch) --branch;
  if (branch == 0 || discrepancy.kind == Discrepancy::Kind::argument) return {end - 1};
  steps = emu::slice(trace, branch - 1, {trace.steps[branch - 1].instruction->reads});
  steps.insert(steps.begin(), branch - 1);
  return steps;
}

/// A value that was only moved may have been chosen by the branch before.
void add_deciding_branch(const emu::Trace& trace, std::vector<std::size_t>& steps) {
  for (std::size_t branch = steps.front(); branch-- > 0;) {
    if (trace.steps[branch].instruction->flow != emu::Flow::branch) continue;
    steps.push_back(branch);
    steps.append_range(emu::slice(trace, branch, {trace.steps[branch].instruction->reads}, 1));
    return;
  }
}

}  // namespace

InventedCase shrink(PairJudge& judge, InventedCase values) {
  return Shrinker(judge, std::move(values)).shrink();
}

Explanation explain(PairJudge& judge, const InventedCase& values, const std::set<PairId>& runs) {
  const Pairing& pairing = judge.bench.pairing;
  Explanation explanation{.cause{name_of(cause_of(judge, values, runs))}};
  Divergence& divergence = explanation.divergence;
  divergence.inputs = named_inputs(judge.world, values);
  if (const std::size_t count = divergence.inputs.size(); count > most_inputs_shown) {
    divergence.inputs.resize(most_inputs_shown);
    divergence.inputs.push_back(fmt::format("... and {} more", count - most_inputs_shown));
  }
  InventedCase copy = values;
  Discrepancy shown = judge.as_it_is(copy).discrepancy.value_or(Discrepancy{.name = "the outcome"});
  // The call that differs says more than what its callee then makes of it.
  if (judge.plan.runs != runs) {
    const std::set<PairId> confirming = std::exchange(judge.plan.runs, runs);
    const Ruling with_stubs = judge.as_it_is(copy);
    judge.plan.runs = confirming;
    if (with_stubs.diverges() && !with_stubs.discrepancy->callees.empty()) {
      explanation.confirmed =
          fmt::format("with the callees really run, {} differs (original: {}; rebuilt: {})",
                      shown.name, shown.values[original], shown.values[rebuilt]);
      shown = *with_stubs.discrepancy;
    } else {
      judge.as_it_is(copy);
    }
  }
  divergence.name = shown.name;
  divergence.original = shown.values[original];
  divergence.port = shown.values[rebuilt];

  for (const Build build : both_builds) {
    const emu::Trace& trace = judge.sides[build]->trace;
    std::vector<std::size_t> steps = steps_behind(trace, shown, build);
    if (steps.empty()) continue;
    const std::size_t producer = shown.words[build] || shown.kind == Discrepancy::Kind::result
                                     ? *emu::producer(trace, steps)
                                     : steps.front();
    std::string& line =
        build == original ? divergence.instruction : explanation.rebuilt_instruction;
    line = trace.describe(trace.steps[producer]);
    const auto function =
        pairing.entries[build].upper_bound(trace.steps[producer].instruction->address);
    const Address site = trace.steps[producer].instruction->address;
    if (function != pairing.entries[build].begin() &&
        pairing.binary(build).usage.flow_of(*std::prev(function)).instructions.contains(site))
      line +=
          fmt::format("  (in {})", pairing[*pairing.function_at(build, *std::prev(function))].name);
    steps.resize(std::min(steps.size(), most_steps_shown));
    if (steps.size() < most_steps_shown / 2) add_deciding_branch(trace, steps);
    steps.push_back(producer);
    for (const std::size_t step : std::set(steps.begin(), steps.end()))
      explanation.traces[build].push_back((step == producer ? "> " : "  ") +
                                          trace.describe(trace.steps[step]));
  }
  return explanation;
}

bool arises_in_a_callee(PairJudge& judge, InventedCase values) {
  const Pairing& pairing = judge.bench.pairing;
  const std::optional<Discrepancy> discrepancy = judge.as_it_is(values).discrepancy;
  return discrepancy && std::ranges::any_of(both_builds, [&](Build build) {
           const emu::Trace& trace = judge.sides[build]->trace;
           const std::vector<const emu::Instruction*> own =
               own_code(pairing, build, pairing[judge.plan.function].start(build));
           return std::ranges::any_of(
               steps_behind(trace, *discrepancy, build), [&](std::size_t step) {
                 const emu::Instruction& instruction = *trace.steps[step].instruction;
                 // A register that a callee only saves and restores is none of its making.
                 return !instruction.is_callee() && !instruction.is(emu::Op::push, emu::Op::pop) &&
                        !std::ranges::contains(own, instruction.address,
                                               &emu::Instruction::address);
               });
         });
}

Blocks blocks_of(const Explanation& explanation) {
  const Divergence& divergence = explanation.divergence;
  const auto with_trace = [&](const std::string& value, Build build) {
    Lines lines = lines_of(value);
    lines.append_range(explanation.traces[build]);
    return lines;
  };
  Blocks blocks{{"inputs", divergence.inputs},
                {"differs", lines_of(divergence.name)},
                {"original", with_trace(divergence.original, original)},
                {"rebuilt", with_trace(divergence.port, rebuilt)},
                {"effect", lines_of(explanation.confirmed)},
                {"cause", lines_of(explanation.cause)},
                {"replay", lines_of(divergence.replay)}};
  std::erase_if(blocks, [](const auto& block) { return block.second.empty(); });
  return blocks;
}

}  // namespace doppel::diff
