#include "harness/cli/routine_command.hpp"
#include <cstdio>
#include "emu/support/format.hpp"
#include "harness/drive/check_json.hpp"

namespace doppel::cli {

using nlohmann::json;

int RoutineCommand::run() {
  if (jobs_ == 0) fail("--jobs takes a number from 1 up");
  const std::vector<const Routine*> routines = select();
  const auto task = [&](std::size_t index) {
    const Answer answer = work(*routines[index]);
    return json_text(json::array({answer.status, answer.text, answer.data, answer.extra}));
  };
  Status status = Status::pass;
  std::vector<Answer> answers;
  json all = json::array();
  run_in_children(routines.size(), jobs_, task, [&](std::size_t index, const ChildResult& child) {
    if (child.ending == ChildResult::Ending::returned) {
      const json sent = json::parse(child.text);
      answers.push_back({sent[0].get<Status>(), sent[1].get<std::string>(), sent[2],
                         sent[3].get<std::vector<std::string>>()});
    } else {
      answers.push_back(failure(*routines[index], child));
    }
    Answer& answer = answers.back();
    answer.data["name"] = routines[index]->name;
    answer.data["verdict"] = name_of(answer.status);
    all.push_back(answer.data);
    status = worse(status, answer.status);
    if (!json_) fmt::print("{}", answer.text);
    std::fflush(stdout);
  });
  finish(answers);
  if (json_) fmt::println("{}", json_text({{"routines", all}, {"verdict", name_of(status)}}));
  return static_cast<int>(status);
}

void RoutineCommand::declare_shared(Options& options) {
  options.add("--jobs", &jobs_, "Routines to work on at a time");
  options.add("--json", &json_, "Print JSON");
  options.add(settings_);
}

void RoutineCommand::declare_check(Options& options, CheckOptions& check) {
  options.add("ROUTINES", &words_, "Names, globs or originals; by default, all");
  options.add("--cases", &check.cases, "Random cases for each routine, as for check");
  options.add("--seed", &check.seed, "The same seed gives the same cases");
}

Answer RoutineCommand::failure(const Routine& routine, const ChildResult& child) {
  const std::string problem =
      child.ending == ChildResult::Ending::died ? "its process " + child.text : child.text;
  return {Status::error, fmt::format("{}: {}\n", routine.name, problem),
          json::object({{"problems", json::array({problem})}})};
}

}  // namespace doppel::cli
