#include <algorithm>

#include "emu/support/format.hpp"
#include "harness/compare/comparer.hpp"

namespace doppel::diff {

void Comparer::report_missing_call(const Both<const Call*>& calls) {
  Discrepancy discrepancy{Discrepancy::Kind::calls, "the calls"};
  const auto count = [this](Build build, RegionId callee) {
    return std::ranges::count(seen_[build]->calls, callee, &Call::callee);
  };
  std::vector<PairId> as_often;
  for (const Build build : both_builds) {
    const Call* call = calls[build];
    discrepancy.values[build] = describe(call, build);
    discrepancy.steps[build] = call != nullptr
                                   ? call->step
                                   : static_cast<std::uint32_t>(sides_[build]->trace.steps.size());
    if (call != nullptr && call->pair)
      (count(build, call->callee) > count(other_than(build), call->callee) ? discrepancy.callees
                                                                           : as_often)
          .push_back(*call->pair);
  }
  if (discrepancy.callees.empty()) discrepancy.callees = as_often;
  report(std::move(discrepancy));
}

bool Comparer::compare_calls(const Both<const Call*>& calls) {
  const Call& left = *calls[original];
  const Call& right = *calls[rebuilt];
  const std::string& answer = world_.places[left.answer].name;
  const auto both_calls = [&](std::string name, std::string doubt) {
    return report({Discrepancy::Kind::argument,
                   std::move(name),
                   {describe(&left, original), describe(&right, rebuilt)},
                   {},
                   {left.step, right.step},
                   {},
                   std::move(doubt)});
  };
  if (left.text != right.text) return both_calls(answer, "");
  for (std::size_t at = 0; at < std::min(left.arguments.size(), right.arguments.size()); ++at) {
    const Both<Word> words{left.arguments[at], right.arguments[at]};
    if (!left.is_count_known && !right.is_count_known && words[original].is_garbage) continue;
    if (words[original].mask != 0 &&
        compare_words(Discrepancy::Kind::argument, words, words[original].mask,
                      [&] { return fmt::format("{}, argument {}", answer, at + 1); }))
      return true;
  }
  const auto has_too = [&](const Call& fewer, const Call& more, bool is_original) {
    for (std::size_t at = fewer.arguments.size(); at < more.arguments.size(); ++at) {
      const std::size_t next = at - fewer.arguments.size();
      if (next >= fewer.beyond.size()) return false;
      const Word& own = fewer.beyond[next];
      if ((is_original ? compare(own, more.arguments[at], ~0U)
                       : compare(more.arguments[at], own, ~0U)) != Likeness::same)
        return false;
    }
    return true;
  };
  if (left.is_count_known && right.is_count_known &&
      !(has_too(left, right, true) && has_too(right, left, false)))
    both_calls("the arguments of " + answer, "how many the callee takes is a guess");
  for (const std::size_t at : {0UZ, 1UZ}) {
    if (!left.registers[at] || !right.registers[at]) continue;
    const Both<Word> words{*left.registers[at], *right.registers[at]};
    const bool is_passed = (at == 0 && (left.passes_this || right.passes_this)) ||
                           (!words[original].is_garbage && !words[rebuilt].is_garbage);
    if (is_passed && compare_words(Discrepancy::Kind::argument, words, ~0U, [&] {
          return fmt::format("{}, {}", answer, at == 0 ? "ECX" : "EDX");
        }))
      return true;
  }
  return false;
}

bool Comparer::differ_in_order() {
  const auto is_same = [this](const Call& left, const Call& right) {
    return left.callee == right.callee && !compare_calls({&left, &right});
  };
  const auto [left, right] =
      std::ranges::mismatch(seen_[original]->calls, seen_[rebuilt]->calls, is_same);
  if (left == seen_[original]->calls.end() || right == seen_[rebuilt]->calls.end()) return false;
  // What comes after may differ in any way, since each call has got the other's answer.
  return std::any_of(right + 1, seen_[rebuilt]->calls.end(),
                     [&](const Call& later) { return is_same(*left, later); }) &&
         std::any_of(left + 1, seen_[original]->calls.end(),
                     [&](const Call& later) { return is_same(later, *right); });
}

}  // namespace doppel::diff
