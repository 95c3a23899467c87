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

/// Runs a case on any two sides and compares them. Every command's cases go through here.
class Judge {
 public:
  Judge(World& world, const CallLog& calls, Side& original, Side& port);

  /// A case that agrees allocates nothing.
  Judgement operator()(const Case& values);

  Differ differ;

 private:
  Judgement examine(const Case& values);
  [[nodiscard]] std::string stray_access(const emu::Trace& trace) const;
  std::string garbage_in(const Case& values);
  std::string explain_garbage(const Case& values, const Difference& seen);

  World& world_;
  Side& original_side_;
  Side& port_side_;
  EmulatedSide* emulated_;  ///< The original's side, if it can be run again and traced.
  Outcome original_, port_, spare_;
};

}  // namespace doppel
