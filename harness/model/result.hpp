#pragma once

/// What is said of a whole routine. judge/pass_rule.hpp decides it.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/support/children.hpp"

namespace doppel {

using Lines = std::vector<std::string>;

/// The gravest comes first.
enum class Status : std::uint8_t {
  diverge,
  error,
  inconclusive,
  no_divergence,  ///< Nothing is wrong, but the command did not try all that a pass needs.
  pass,
};

/// "diverge", "error", "inconclusive", "no divergence" or "agree".
std::string_view name_of(Status status);
int exit_code(Status status);
inline Status worse(Status left, Status right) { return std::min(left, right); }

/// Counts of the code that must run. What cannot run is left out of the totals.
struct CoverageCounts {
  std::uint32_t instructions = 0, instructions_covered = 0;
  std::uint32_t directions = 0, directions_covered = 0;
  std::uint32_t unreachable = 0;  ///< Instructions.

  [[nodiscard]] bool reach(std::uint32_t percent) const {
    return instructions > 0 && instructions_covered * 100 >= instructions * percent &&
           directions_covered * 100 >= directions * percent;
  }
};

/// One diverging case, explained.
struct Divergence {
  Lines inputs;  ///< "name = value".
  std::string name, original, port;
  std::string instruction;  ///< The original's, that produced its value.
  std::string port_line;    ///< Where the port failed.
  std::string file;
  std::string replay;  ///< The command.
};

struct Result {
  std::string name;
  std::string provenance;
  Status status = Status::error;
  std::uint64_t cases = 0;  ///< Really compared.
  std::uint64_t diverged = 0;
  std::uint64_t out_of_domain = 0;
  std::uint64_t inconclusive = 0;
  std::map<std::string, std::uint64_t> excused;  ///< By reason.
  std::string out_of_domain_reason;              ///< The usual one.
  CoverageCounts coverage;
  std::string message;   ///< Why it is inconclusive, or the error.
  std::string left_out;  ///< For `no_divergence`: what a pass would have needed.
  Lines notes;           ///< What the verdict rests on: floors, models, stubs.
  std::optional<Divergence> divergence;
  double seconds = 0;

  /// Adds a reason why it cannot pass.
  void object(const std::string& reason) {
    if (!message.contains(reason)) message += message.empty() ? reason : '\n' + reason;
  }
  /// "agree", or "no divergence; 5 of 6 instructions ran".
  [[nodiscard]] std::string verdict() const;
};

/// For a child that did not return: a divergence if the port ended it, and otherwise an error.
Result failure_of(const std::string& routine, const ChildResult& child);

/// Labelled lines of a report, for a terminal or a page.
using Blocks = std::vector<std::pair<std::string, Lines>>;
/// `evidence` goes between what differs and the command that replays it. No block is empty.
Blocks blocks_of(const Divergence& divergence, const Blocks& evidence = {});
std::string format_blocks(const Blocks& blocks);
inline std::string format_divergence(const Divergence& divergence) {
  return format_blocks(blocks_of(divergence));
}
Lines lines_of(std::string_view text);

}  // namespace doppel
