#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/drive/check.hpp"
#include "harness/drive/mutation.hpp"
#include "harness/explain/triage.hpp"

namespace doppel {

/// One instruction of a routine's disassembly.
struct ListedInstruction {
  enum class State : std::uint8_t { covered, partly, missed, excluded };

  Address address;
  std::string label;  ///< The image's name for this address.
  std::string text;
  std::string remark;  ///< Names of what it refers to; directions that it never took.
  State state{};
};

/// All that the report says of one routine.
struct RoutineReport {
  Result check;
  std::string place;                       ///< The binary, its hash and the entry.
  Lines unreachable;                       ///< As declared, with reasons.
  std::vector<ListedInstruction> listing;  ///< Empty for a recording.
  std::vector<Cause> causes;
  std::optional<MutationResult> mutation;
};

/// Checks a routine, and triages it if it diverges. With `mutants`, scores it if it passes.
RoutineReport examine(const Subject& subject, const CheckOptions& options, bool mutants);

/// A routine's parts of the two documents, as markup. A child process can send them back as text.
struct ReportParts {
  Status status = Status::error;
  std::string row, section, test_case;
};

ReportParts render(const RoutineReport& report);
/// One page that needs no other file, and runs no script.
std::string html_page(const std::vector<ReportParts>& routines, const CheckOptions& options);
std::string junit_xml(const std::vector<ReportParts>& routines);

}  // namespace doppel
