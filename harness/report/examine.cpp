#include <fmt/ranges.h>

#include <algorithm>

#include "emu/support/format.hpp"
#include "harness/report/report.hpp"
#include "harness/store/case_file.hpp"

namespace doppel {
namespace {

using State = ListedInstruction::State;

std::string name_at(const emu::Image& image, Address address) {
  if (const emu::Import* import = image.import_at(address)) return import->label();
  const auto found = image.names.find(address);
  return found == image.names.end() ? "" : found->second;
}

std::vector<ListedInstruction> list_code(Pair& pair) {
  const emu::Image& image = *pair.subject.image;
  const Coverage coverage = pair.coverage();
  std::vector<ListedInstruction> listing;
  for (const auto& [address, instruction] : coverage.flow.instructions) {
    State state = coverage.excluded.contains(address)  ? State::excluded
                  : coverage.covered.contains(address) ? State::covered
                                                       : State::missed;
    Lines remarks;
    for (const emu::Operand& operand : instruction.operands) {
      std::string name = name_at(image, instruction.target.value_or(Address{operand.value}));
      if (!name.empty()) remarks.push_back(std::move(name));
    }
    for (auto gap = coverage.not_taken.lower_bound({address, {}});
         state != State::missed && gap != coverage.not_taken.end() && gap->first == address;
         ++gap) {
      state = State::partly;
      remarks.push_back(describe_untaken(gap->second));
    }
    if (state == State::excluded) remarks.emplace_back("cannot run, or is declared unreachable");
    listing.push_back({address, name_at(image, address), instruction.text,
                       fmt::to_string(fmt::join(remarks, "; ")), state});
  }
  return listing;
}

void check_and_list(const Subject& subject, const CheckOptions& options, RoutineReport& report) {
  Pair pair(subject);
  report.check = check(pair, options);
  const Original& original = subject.original;
  const emu::Image* image = subject.image.get();
  report.place = fmt::format("{} at {}", image ? image->name : original.file, pair.entry);
  const std::string& hash = image ? image->sha256 : original.sha256;
  if (!hash.empty()) report.place += ", SHA-256 " + hash;
  if (image) report.listing = list_code(pair);
}

}  // namespace

RoutineReport examine(const Subject& subject, const CheckOptions& options, bool mutants) {
  const Routine& routine = subject.routine;
  RoutineReport report{.check = {.name = routine.name}};
  for (const Routine::Unreachable& range : routine.unreachable) {
    report.unreachable.push_back(
        range.branch
            ? fmt::format("{} {}: {}", range.branch, describe_untaken(range.destination),
                          range.reason)
            : fmt::format("{} up to {}: {}", range.code.begin, range.code.end, range.reason));
  }
  try {
    check_and_list(subject, options, report);
    if (report.listing.empty()) return report;
    if (const auto& divergence = report.check.divergence) {
      std::vector<std::filesystem::path> files = saved_cases(subject.corpus);
      if (!divergence->file.empty() &&
          std::ranges::count(files, std::filesystem::path(divergence->file)) == 0) {
        files.emplace_back(divergence->file);
      }
      report.causes = triage(subject, files).causes;
    } else if (mutants && report.check.status == Status::pass) {
      report.mutation = mutate(subject, {.check = options, .save = false});
    }
  } catch (const Error& error) {
    report.check.status = worse(report.check.status, Status::error);
    report.check.message = error.what();
  }
  return report;
}

}  // namespace doppel
