#include "harness/report/report.hpp"
#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/cli/routine_command.hpp"
#include "harness/drive/check_json.hpp"

namespace doppel::cli {

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

class Report final : public RoutineCommand {
 public:
  [[nodiscard]] About about() const override {
    return {"report", "Check, and write the results as an HTML page and as JUnit XML",
            "report --output report.html --junit report.xml --mutate"};
  }

  void declare(Options& options) override {
    declare_check(options, check_);
    options.add("--output", &output_, "The HTML file");
    options.add("--junit", &junit_, "Write JUnit XML to this file too");
    options.add("--mutate", &mutate_, "Add each routine's mutation score and survivors");
    options.add("--recording", &settings_.use_recording, "Use recordings, even with the binary");
    declare_shared(options);
  }

 private:
  static Answer answer_for(const RoutineReport& report) {
    const ReportParts parts = render(report);
    json data = report.check;
    for (const Cause& cause : report.causes) data["causes"].push_back(explained(cause));
    if (report.mutation) data["mutation"] = explained(*report.mutation);
    const std::string& provenance = report.check.provenance;
    return {parts.status,
            fmt::format("{}{}: {}\n", report.check.name,
                        provenance.empty() ? "" : " (" + provenance + ")", name_of(parts.status)),
            data,
            {parts.row, parts.section, parts.test_case}};
  }

  Answer work(const Routine& routine) override {
    return answer_for(examine(routine, settings_, check_, mutate_));
  }

  Answer failure(const Routine& routine, const ChildResult& child) override {
    CheckResult check{.name = routine.name};
    if (child.ending == ChildResult::Ending::died) {
      check.status = Status::diverge;
      check.divergence = ended_process(child.text);
    } else {
      check.message = child.text;
    }
    return answer_for({check});
  }

  void finish(const std::vector<Answer>& answers) override {
    std::vector<ReportParts> parts;
    parts.reserve(answers.size());
    for (const Answer& answer : answers) {
      parts.push_back({answer.status, answer.extra[0], answer.extra[1], answer.extra[2]});
    }
    write_file(output_, html_page(parts, check_));
    if (!junit_.empty()) write_file(junit_, junit_xml(parts));
    if (!json_) fmt::println("Wrote {}.", output_.string());
  }

  CheckOptions check_;
  fs::path output_ = "report.html";
  fs::path junit_;
  bool mutate_ = false;
};

const Registered<Report> registered_report;

}  // namespace
}  // namespace doppel::cli
