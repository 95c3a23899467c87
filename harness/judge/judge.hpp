#pragma once

#include <memory>

#include "harness/judge/differ.hpp"
#include "harness/side/emulated.hpp"

namespace doppel {

/// What is said of one case.
enum class Verdict : std::uint8_t {
  agree,
  diverge,
  out_of_domain,
  inconclusive,
  excused,  ///< They differ, as `.differs()` declares.
};
std::string_view name_of(Verdict verdict);

struct Mismatch {
  Difference difference;
  Outcome original, port;
};

struct Judgement {
  Verdict verdict = Verdict::agree;
  bool covers_more = false;  ///< It was compared, and ran code that no compared case had.
  std::int64_t cost = 0;     ///< The blocks that the original ran.
  /// For `out_of_domain` and `inconclusive`, why; for `excused`, the declared reason.
  std::string reason;
  std::shared_ptr<const Mismatch> mismatch;  ///< For `diverge` and `excused`.

  [[nodiscard]] bool agrees() const { return verdict == Verdict::agree; }
  [[nodiscard]] bool diverges() const { return verdict == Verdict::diverge; }
  /// Both sides ran, and nothing is held against the port.
  [[nodiscard]] bool passes() const { return agrees() || verdict == Verdict::excused; }
  [[nodiscard]] const Difference& difference() const { return mismatch->difference; }
  /// Whether it diverges by the same fault as another case did.
  [[nodiscard]] bool shows(const Difference& other) const {
    return diverges() && difference().fault() == other.fault();
  }
};

class Examiner;

/// Runs a case on any two sides and compares them. Every command's cases go through here.
class Judge {
 public:
  Judge(World& world, CallLog& calls, Side& original, Side& port);
  ~Judge();

  /// A case that agrees allocates nothing.
  Judgement operator()(const Case& values);
  /// Whether the port may be run on a case for which the original has finished.
  bool is_safe_for_port(const Case& values);
  /// What keeps the cases so far from showing that the sides agree, although none has diverged.
  [[nodiscard]] std::vector<std::string> objections();
  /// The most requests that the original has been seen to make of the heap in one run.
  [[nodiscard]] std::uint32_t most_allocations() const;

  Differ differ;

 private:
  friend class Examiner;

  Judgement look_closer(const Case& values);
  Judgement run_both(const Case& values);
  Judgement compare(const Case& values);
  std::optional<Judgement> match_failed_allocation(const Case& values);
  Judgement conclude(const Case& values, Difference difference);
  [[nodiscard]] Judgement unfinished() const;
  [[nodiscard]] Judgement refuse(Verdict verdict, std::string reason) const {
    return {verdict, false, original_.cost, std::move(reason)};
  }

  World& world_;
  const PointeeLog& pointees_;
  Side& original_side_;
  Side& port_side_;
  EmulatedSide* emulated_;              ///< The original's side, if it can be run again and traced.
  std::unique_ptr<Examiner> examiner_;  ///< Likewise.
  Outcome original_, port_, spare_;
};

}  // namespace doppel
