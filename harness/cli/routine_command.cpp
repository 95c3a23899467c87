#include "harness/cli/routine_command.hpp"

#include "emu/support/format.hpp"

namespace doppel::cli {
using nlohmann::json;

int RoutineCommand::run(const Project& project) {
  if (jobs_ == 0) fail("--jobs takes a number from 1 up");
  project.require_corpus(writes_corpus());
  const std::vector<const Routine*> routines = select(project);
  project.preload(routines);

  Status status = Status::pass;
  json all{{"routines", json::array()}};
  const auto task = [&](std::size_t index) { return json_text(work(project, *routines[index])); };
  run_in_children(routines.size(), jobs_, task, [&](std::size_t index, const ChildResult& child) {
    const std::string& name = routines[index]->name;
    const bool returned = child.ending == ChildResult::Ending::returned;
    json answer = returned ? json::parse(child.text) : json(failure_of(name, child));
    answer["name"] = name;
    if (!returned)
      answer["problems"] = {answer.contains("divergence") ? answer["divergence"]["port"]
                                                          : answer["message"]};
    status = worse(status, answer.at("verdict").get<Status>());
    if (!json_) show(answer);
    std::fflush(stdout);
    answer.erase("text");
    all["routines"].push_back(std::move(answer));
  });
  all["verdict"] = status;
  finish(all);
  if (json_) fmt::println("{}", json_text(all));
  return exit_code(status);
}

void RoutineCommand::show(const json& answer) {
  if (answer.contains("text")) return fmt::print("{}", answer["text"].get<std::string>());
  fmt::println("{}: {}: {}", answer["name"].get<std::string>(),
               answer["verdict"].get<std::string>(), answer["problems"][0].get<std::string>());
}

void RoutineCommand::declare_shared(Options& options) {
  options.add("--jobs", &jobs_, "Routines to work on at a time");
  options.add("--json", &json_, "Print JSON");
  options.add_files();
}

void RoutineCommand::declare_check(Options& options, CheckOptions& check) {
  options.add("ROUTINES", &words_, "Names, globs or originals; by default, all");
  options.add("--cases", &check.cases, "Random cases for each routine");
  options.add("--seed", &check.seed, "The same seed gives the same cases");
}

}  // namespace doppel::cli
