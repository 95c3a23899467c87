#include "harness/report/report.hpp"
#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/cli/routine_command.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/program.hpp"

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
    options.add_recording();
    declare_shared(options);
  }

 private:
  std::vector<const Routine*> select(const Project& project) override {
    if (!junit_.empty() && fs::weakly_canonical(junit_) == fs::weakly_canonical(output_) &&
        !fs::is_character_file(output_)) {
      fail("--output and --junit both name {}; give each its own file", output_.string());
    }
    // Any of the suite's inputs, whether or not this run reads it.
    protect_input(program_path());
    for (const Original& original : project.suite.originals) {
      for (const fs::path& path : {project.path_of(original), project.usual_path_of(original)})
        protect_input(path);
    }
    for (const Routine& routine : project.suite.routines) {
      const fs::path corpus = project.corpus_of(routine);
      for (const fs::path& path : saved_cases(corpus)) protect_input(path);
      for (const char* name : {"recording.json", "equivalent.txt"}) protect_input(corpus / name);
    }
    return project.suite.select(words_);
  }

  json work(const Project& project, const Routine& routine) override {
    const RoutineReport report = examine(project.subject(routine), check_, mutate_);
    json answer = report.check;
    for (const Cause& cause : report.causes) answer["causes"].push_back(explained(cause));
    if (report.mutation) answer["mutation"] = explained(*report.mutation);
    const ReportParts parts = render(report);
    answer["markup"] = {parts.row, parts.section, parts.test_case};
    return answer;
  }

  void show(const json& answer) override {
    const auto result = answer.get<Result>();
    fmt::println("{}{}: {}", result.name,
                 result.provenance.empty() ? "" : " (" + result.provenance + ")", result.verdict());
  }

  void finish(json& all) override {
    std::vector<ReportParts> parts;
    for (json& answer : all["routines"]) {
      const auto result = answer.get<Result>();
      const Lines markup = answer.value("markup", Lines{});
      parts.push_back(markup.empty() ? render({result})
                                     : ReportParts{result.status, markup[0], markup[1], markup[2]});
      answer.erase("markup");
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
