#include "harness/drive/property.hpp"

#include <fmt/ranges.h>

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

#include "harness/input/generator.hpp"
#include "harness/input/shrink.hpp"
#include "harness/store/case_file.hpp"

namespace doppel {
namespace {

/// RapidCheck counts its discards in an int.
constexpr std::uint64_t most_cases = 100'000'000;

class Property {
 public:
  Property(Session& session, const CheckOptions& options)
      : session_(session),
        options_(options),
        generator_(session, options.seed),
        drawn_(std::make_shared<Case>(session.initial_case())) {
    result_.name = session.routine().name;
    result_.provenance = name_of(session.provenance());
  }

  CheckResult run() {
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
    conclude(outcome.is<rc::detail::SuccessResult>());
    return result_;
  }

 private:
  /// RapidCheck copies its values freely, and a case may hold megabytes.
  using Shared = std::shared_ptr<const Case>;
  using Result = rc::detail::CaseResult;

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
        moves = Simplifier(property->session_.schema());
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
        generator_.next(*drawn_, session_.cost());
      } catch (const Error&) {
        error_ = std::current_exception();
      }
    }
    return rc::makeShrinkable<Node>(Node{this, drawn_, Simplifier(session_.schema())});
  }

  /// A failure with no `smallest_` case stops RapidCheck without shrinking.
  Result test(const Case& values) {
    try {
      if (error_ || !result_.message.empty()) return {Result::Type::Failure};
      const Verdict verdict = session_.run(values);
      if (!smallest_) return {tally(values, verdict)};
      if (verdict != Verdict::diverge || !is_same_fault(fault_, session_.difference())) {
        return {Result::Type::Success};
      }
      smallest_ = values;
    } catch (const Error&) {
      error_ = std::current_exception();
    }
    return {Result::Type::Failure};
  }

  Result::Type tally(const Case& values, Verdict verdict) {
    if (options_.observe) options_.observe(values, verdict);
    switch (verdict) {
      case Verdict::agree: ++result_.cases; return Result::Type::Success;
      case Verdict::excused: ++result_.excused[session_.reason()]; return Result::Type::Discard;
      case Verdict::out_of_domain:
        ++result_.out_of_domain;
        outside_reason_ = session_.reason();
        wasted_blocks_ += session_.cost();
        if (wasted_blocks_ < most_wasted_blocks) return Result::Type::Discard;
        result_.message = "stopped early, because many cases ran long before " + outside_reason_;
        break;
      case Verdict::inconclusive:
        ++result_.inconclusive;
        result_.message =
            fmt::format("{}\non: {}", session_.reason(),
                        fmt::join(named_values(session_.schema(), values, true), "; "));
        break;
      case Verdict::diverge:
        ++result_.cases;
        smallest_ = values;
        fault_ = session_.difference();
        deadline_ = std::chrono::steady_clock::now() + usual_shrink_time;
    }
    return Result::Type::Failure;
  }

  void conclude(bool held) {
    const Coverage coverage = session_.coverage();
    result_.coverage = count_coverage(coverage);
    if (smallest_) {
      result_.status = Status::diverge;
      result_.divergence = save_shrunk_and_explain(session_, *smallest_);
      return;
    }
    if (result_.message.empty() && (!held || result_.cases == 0)) {
      result_.message = fmt::format("only {} cases were compared", result_.cases);
      if (result_.out_of_domain > 0) {
        result_.message +=
            fmt::format("; {} were out of domain: {}", result_.out_of_domain, outside_reason_);
      }
    }
    if (result_.message.empty() && !coverage.violations.empty())
      result_.message = coverage.violations[0];
    if (!coverage.complete()) {
      result_.notes.emplace_back("not all of its code ran; `check` searches for the rest");
    }
    result_.status = result_.message.empty() ? Status::pass : Status::inconclusive;
  }

  Session& session_;
  const CheckOptions& options_;
  Generator generator_;
  CheckResult result_;
  std::shared_ptr<Case> drawn_;
  std::optional<std::uint64_t> last_seed_;
  std::optional<Case> smallest_;  ///< The simplest diverging case so far.
  Difference fault_;
  std::chrono::steady_clock::time_point deadline_;
  std::string outside_reason_;
  std::int64_t wasted_blocks_ = 0;
  std::exception_ptr error_;  ///< RapidCheck would take an exception for a failing case.
};

}  // namespace

CheckResult check_property(Session& session, const CheckOptions& options) {
  if (options.cases > most_cases) {
    fail("a property takes {} cases at most; `check` takes more, and is faster", most_cases);
  }
  if (session.image() == nullptr) {
    fail("{} has only a recording here, and a property needs its binary; give --exe {}=PATH",
         session.routine().name, session.routine().original);
  }
  return Property(session, options).run();
}

}  // namespace doppel
