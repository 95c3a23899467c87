#include "harness/drive/property.hpp"

// RapidCheck uses std::aligned_storage.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <rapidcheck/Check.h>
#include <rapidcheck/Gen.h>
#include <rapidcheck/Random.h>
#include <rapidcheck/detail/TestListenerAdapter.h>
#pragma GCC diagnostic pop

#include <chrono>
#include <exception>

#include "harness/explain/divergence.hpp"
#include "harness/search/generator.hpp"
#include "harness/search/shrink.hpp"

namespace doppel {
namespace {

/// RapidCheck counts its discards in an int.
constexpr std::uint64_t most_cases = 100'000'000;

class Property {
 public:
  explicit Property(Checker& checker)
      : checker_(checker),
        pair_(checker.pair),
        options_(checker.options),
        generator_(pair_, options_.seed),
        drawn_(std::make_shared<Case>(pair_.world.initial_case())) {}

  void run() {
    const rc::Gen<Shared> cases([this](const rc::Random& random, int) { return draw(random); });
    const rc::detail::TestParams parameters{
        .seed = options_.seed,
        .maxSuccess = static_cast<int>(options_.cases),
        .maxDiscardRatio = static_cast<int>(100 / least_percent_compared) - 1};
    rc::detail::TestListenerAdapter silent;
    // With these left out, RapidCheck reads its own settings and prints a seed that is not in use.
    const std::unordered_map<std::string, rc::detail::Reproduce> no_replays;
    const rc::detail::TestResult outcome = rc::detail::checkTestable(
        [&] { return test(**cases); }, rc::detail::TestMetadata{}, parameters, silent, no_replays);
    if (error_) std::rethrow_exception(error_);
    Result& result = checker_.tally.result;
    if (smallest_) result.divergence = save_and_explain(pair_, *smallest_);
    if (outcome.is<rc::detail::GaveUpResult>() || options_.cases == 0) {
      result.object(fmt::format("the property gave up, with only {} cases compared", result.cases));
    }
  }

 private:
  /// RapidCheck copies its values freely, and a case may hold megabytes.
  using Shared = std::shared_ptr<const Case>;
  using CaseResult = rc::detail::CaseResult;

  /// A case in RapidCheck's tree of shrinks. Its children go on from the move that made it, and
  /// then try all moves once more.
  struct Node {
    Property* property;
    Shared values;
    Simplifier moves;
    bool is_second_pass = false;

    [[nodiscard]] Shared value() const { return values; }
    [[nodiscard]] rc::Seq<rc::Shrinkable<Shared>> shrinks() const {
      return rc::makeSeq<Node>(*this);
    }

    rc::Maybe<rc::Shrinkable<Shared>> operator()() {
      if (!property->may_shrink()) return rc::Nothing;
      std::optional<Case> simpler = moves.next(*values);
      if (!simpler && !std::exchange(is_second_pass, true)) {
        moves = Simplifier(property->pair_.schema);
        simpler = moves.next(*values);
      }
      if (!simpler) return rc::Nothing;
      Node child{property, std::make_shared<Case>(std::move(*simpler)), moves};
      child.moves.repeat();
      return rc::makeShrinkable<Node>(std::move(child));
    }
  };

  [[nodiscard]] bool may_shrink() const {
    return smallest_ && !error_ && std::chrono::steady_clock::now() < deadline_;
  }

  rc::Shrinkable<Shared> draw(rc::Random random) {
    // RapidCheck asks again for a case that it is about to shrink, and must get the same one.
    if (const std::uint64_t seed = random.next(); std::exchange(last_seed_, seed) != seed) {
      if (drawn_.use_count() > 1) drawn_ = std::make_shared<Case>(*drawn_);
      generator_.random = Random(seed);
      try {
        generator_.next(*drawn_, last_cost_);
      } catch (const Error&) {
        error_ = std::current_exception();
      }
    }
    return rc::makeShrinkable<Node>(Node{this, drawn_, Simplifier(pair_.schema)});
  }

  /// A failure with no `smallest_` case stops RapidCheck without shrinking.
  CaseResult test(const Case& values) {
    using enum CaseResult::Type;
    try {
      if (error_ || (!smallest_ && !checker_.goes_on())) return {Failure};
      const Judgement judgement = pair_.judge(values);
      if (!smallest_) {
        last_cost_ = judgement.cost;
        checker_.count(values, judgement);
        if (!judgement.diverges()) return {judgement.agrees() ? Success : Discard};
        fault_ = judgement.difference();
        deadline_ = std::chrono::steady_clock::now() + usual_shrink_time;
      }
      if (!judgement.shows(fault_)) return {Success};
      smallest_ = values;
    } catch (const Error&) {
      error_ = std::current_exception();
    }
    return {Failure};
  }

  Checker& checker_;
  Pair& pair_;
  const CheckOptions& options_;
  Generator generator_;
  std::shared_ptr<Case> drawn_;
  std::optional<std::uint64_t> last_seed_;
  std::optional<Case> smallest_;  ///< The simplest diverging case so far.
  Difference fault_;
  std::chrono::steady_clock::time_point deadline_;
  std::int64_t last_cost_ = 0;
  std::exception_ptr error_;  ///< RapidCheck would take an exception for a failing case.
};

}  // namespace

void run_as_property(Checker& checker) {
  if (checker.options.cases > most_cases) {
    fail("a property takes {} cases at most; `check` takes more, and is faster", most_cases);
  }
  Property(checker).run();
}

}  // namespace doppel
