#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/compare/session.hpp"
#include "harness/store/recording.hpp"

namespace doppel {

/// In the order of their exit codes.
enum class Status : std::uint8_t { pass, diverge, error, inconclusive };

/// "agree", "diverge", "error" or "inconclusive".
std::string_view name_of(Status status);
/// A divergence outranks an error, which outranks an inconclusive result.
Status worse(Status left, Status right);

CoverageCounts count_coverage(const Coverage& coverage);

/// One diverging case, explained.
struct Divergence {
  std::vector<std::string> inputs;  ///< "name = value".
  std::string name, original, port;
  std::string instruction;  ///< The original's, that produced its value.
  std::string port_line;    ///< Where the port failed.
  std::string file;
  std::string replay;  ///< The command.
};

/// Runs a case that diverges, and explains it. `file` holds the case, if it is saved.
Divergence explain(Session& session, const Case& values, const std::filesystem::path& file = {});
/// Indented lines, for a terminal.
std::string format_divergence(const Divergence& divergence);
/// Shrinks a diverging case, keeping what differs.
Case shrink_divergence(Session& session, Case values);
/// Whether a simpler case still shows the fault that `first` did.
bool is_same_fault(const Difference& first, const Difference& now);
/// Saves a case as it is in the user's cache folder, and explains it.
Divergence save_shrunk_and_explain(Session& session, const Case& smallest);
/// Shrinks it, saves it in the user's cache folder, and explains it.
Divergence save_and_explain(Session& session, const Case& values);

/// With a smaller share of its cases compared, a routine is inconclusive.
inline constexpr std::uint64_t least_percent_compared = 5;
/// A driver gives up once cases that are out of domain have run this many blocks.
inline constexpr std::int64_t most_wasted_blocks = 400'000'000;

struct CheckResult;

struct CheckOptions {
  std::uint64_t cases = 100'000;  ///< Random ones, after the saved and the boundary cases.
  std::uint64_t seed = 1;
  bool use_corpus = true;
  /// Called with every case, just after the session has run it.
  std::function<void(const Case&, Verdict)> observe;
  /// Makes the cases instead, as `check_property` does.
  CheckResult (*driver)(Session&, const CheckOptions&) = nullptr;
};

struct CheckResult {
  std::string name;
  std::string provenance;
  Status status = Status::error;
  std::uint64_t cases = 0;  ///< Really compared.
  std::uint64_t out_of_domain = 0;
  std::uint64_t inconclusive = 0;
  std::map<std::string, std::uint64_t> excused;  ///< By reason.
  CoverageCounts coverage;
  std::string message;             ///< Why it is inconclusive, or the error.
  std::vector<std::string> notes;  ///< What the verdict rests on: floors, models, stubs.
  std::optional<Divergence> divergence;
  double seconds = 0;
};

/// Saved cases, boundary cases, random ones, then a search steered at the code's comparisons.
/// Stops at the first divergence. Throws Error for a saved case that cannot be read.
CheckResult check(Session& session, const CheckOptions& options = {});
/// The same with a session of its own; an Error becomes the status `error`.
CheckResult check(const Routine& routine, const Settings& settings,
                  const CheckOptions& options = {});

}  // namespace doppel
