#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "emu/cpu/machine.hpp"
#include "harness/compare/coverage.hpp"
#include "harness/compare/difference.hpp"
#include "harness/compare/settings.hpp"
#include "harness/compare/stage.hpp"

namespace doppel {

enum class Verdict : std::uint8_t {
  agree,
  diverge,
  out_of_domain,
  inconclusive,
  excused,  ///< They differ, as `.differs()` declares.
};

std::string_view name_of(Verdict verdict);

/// Compares one routine's original with its port. Every driver feeds its cases to `run`.
///
/// A crash, a hang or undefined behaviour in the port is caught, and is a divergence. A port can
/// still wreck its process, so commands use one child process a routine. Make a Session after
/// forking, and use it from one thread.
class Session {
 public:
  /// Throws Error for a mistake in the binding or a bad file. Without the binary, uses the
  /// routine's recording; with neither, throws Error.
  explicit Session(const Routine& routine, const Settings& settings = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Runs both sides and compares. A case that agrees allocates nothing.
  Verdict run(const Case& values);

  // These describe the last `run`.
  /// It was compared, and took an edge of the original that no compared case had taken.
  [[nodiscard]] bool found_new_edge() const { return found_new_edge_; }
  /// The blocks that the original ran.
  [[nodiscard]] std::int64_t cost() const { return cost_; }
  [[nodiscard]] const Outcome& original_outcome() const { return original_; }
  [[nodiscard]] const Outcome& port_outcome() const { return port_; }
  /// The original's, without the garbage that it has been seen to leave in padding.
  [[nodiscard]] Outcome repeatable_outcome() const;
  /// For `diverge` and `excused`.
  [[nodiscard]] const Difference& difference() const { return difference_; }
  /// For `out_of_domain` and `inconclusive`, why; for `excused`, the declared reason.
  [[nodiscard]] const std::string& reason() const { return reason_; }

  // One side alone, with no verdict. Each leaves its outcome where `run` does.
  const Outcome& run_original(const Case& values);
  const Outcome& run_port(const Case& values);
  /// Runs the original a step at a time. The trace is valid until the next call.
  const emu::Trace& trace(const Case& values, std::size_t step_limit = 2'000'000);

  /// After a `run` that diverged: traces the case, and gives the steps of `last_trace()` that the
  /// original's differing value was computed from, latest first. For a different way out or a
  /// missing call, they start at the last branch before it. Empty if the original never wrote it.
  std::vector<std::size_t> steps_behind(const Case& values, const Difference& difference);
  [[nodiscard]] const emu::Trace& last_trace() const;

  /// With the case on the stage.
  [[nodiscard]] std::optional<Difference> first_difference(const Outcome& original,
                                                           const Outcome& port) const;
  [[nodiscard]] std::vector<LoggedCall> calls_of(const Outcome& outcome) const;

  /// Of all compared cases so far.
  [[nodiscard]] Coverage coverage() const;
  /// Changes one instruction of the original, in place of earlier changes or `on_top` of them. No
  /// bytes undo them all. A change starts coverage afresh.
  void mutate(Address address, std::span<const std::uint8_t> bytes, bool on_top = false);
  /// The machine that `run` uses, for its edge counters.
  [[nodiscard]] emu::Machine& machine();
  /// The runtime models that have answered the original's calls.
  [[nodiscard]] std::set<std::string> models_used() const;

  [[nodiscard]] const Routine& routine() const { return routine_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Schema& schema() const { return stage().schema; }
  [[nodiscard]] Stage& stage() const;
  [[nodiscard]] Provenance provenance() const;
  [[nodiscard]] Address entry() const;
  /// Null when a recording stands in. `run` then takes only `recording()`'s cases, and whatever
  /// needs the emulator throws Error.
  [[nodiscard]] const emu::Image* image() const;
  [[nodiscard]] const struct Recording* recording() const;
  /// The simplest case, but with the globals as the image has them, where their domains allow.
  [[nodiscard]] Case initial_case() const;

 private:
  struct Parts;

  Verdict judge(const Case& values);

  const Routine& routine_;
  Settings settings_;
  std::unique_ptr<Parts> parts_;
  Outcome original_, port_;
  Difference difference_;
  std::string reason_;
  std::int64_t cost_ = 0;
  bool found_new_edge_ = false;
};

/// "ports/tile.cpp:41" for the innermost frame in the port's own source; empty if not known.
std::string port_source_line(const Outcome& failed);

}  // namespace doppel
