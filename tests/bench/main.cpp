// The benchmark behind ci/bench. docs/performance.md gives the method.

#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "harness/support/children.hpp"
#include "harness/support/text.hpp"
#include "measure.hpp"
#include "tests/cli/run.hpp"
#include "tests/subjects.hpp"

namespace doppel::bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Row, measure, unit, value, baseline_name, baseline, ceiling)

namespace {

constexpr double fuzz_seconds = 2;

/// Cases per second of a command of build/bin/doppel, by its own count and clock, from no corpus.
double command_rate(std::vector<std::string> words) {
  const test::TemporaryFolder folder;
  std::filesystem::create_directory(folder / "corpus");
  words.insert(words.begin(), DOPPEL_BINARY_DIR "/bin/doppel");
  words.insert(words.end(), {"--json", "--corpus", folder / "corpus"});
  test::Ran ran;
  const double seconds = seconds_of([&] {
    ran = test::run(words,
                    {"XDG_CACHE_HOME=" + folder / "cache", "XDG_STATE_HOME=" + folder / "state"});
  });
  if (ran.code != 0 && ran.code != 3)
    fail("{} {} failed: {}{}", words[1], words[2], ran.out, ran.err);
  const nlohmann::json json = nlohmann::json::parse(ran.out);
  const nlohmann::json& result = json.contains("routines") ? json["routines"][0] : json;
  return result["cases"].get<double>() /
         (words[1] == "property" ? result["seconds"].get<double>() : seconds);
}

double fuzz_rate(const std::string& routine, const char* jobs) {
  return command_rate(
      {"fuzz", routine, "--time", fmt::to_string(fuzz_seconds), "--jobs", jobs, "--seed", "1"});
}

double sweep_rate(const std::string& routine, const char* input, const char* jobs) {
  return command_rate({"sweep", routine, "--over", input, "--shard", "77/256", "--jobs", jobs});
}

double empty_fuzz_rate() {
  constexpr std::uint32_t runs = 3'000'000;
  return runs / seconds_of([&] {
           test::run({DOPPEL_BINARY_DIR "/tests/bin/empty_fuzzer", fmt::format("-runs={}", runs)});
         });
}

struct Task {
  std::string name;
  std::function<Rows()> run;
};

void add_routine(std::vector<Task>& tasks, const Routine& routine) {
  const std::string& name = routine.name;
  tasks.push_back(
      {"check " + name, [&] { return Rows{measure_check(linked_project().subject(routine))}; }});
  tasks.push_back({"fuzz " + name, [&] {
                     return Rows{
                         {"fuzz " + name, "cases/s", fuzz_rate(name, "1"), "plain",
                          plain_fuzz_rate(linked_project().subject(routine), fuzz_seconds)}};
                   }});
  tasks.push_back({"property " + name, [&] {
                     return Rows{{"property " + name, "cases/s", command_rate({"property", name})}};
                   }});
}

std::vector<Task> all_tasks() {
  const Suite& suite = registered_suite();
  std::vector<Task> tasks;
  for (const Routine* routine : suite.select({})) {
    const bool is_shipped = !routine->original.starts_with("image_");
    if (is_shipped && !linked_project().path_of(suite.original_of(*routine)).empty())
      add_routine(tasks, *routine);
  }
  for (const auto& [name, input] : {std::pair{"mmo.angle", "angle"}, {"mmo.cell_split", "x"}}) {
    tasks.push_back({fmt::format("sweep {}", name), [&suite, name, input] {
                       return Rows{
                           {fmt::format("sweep {}", name), "cases/s", sweep_rate(name, input, "1"),
                            "plain",
                            measure_check(linked_project().subject(suite.find(name))).baseline}};
                     }});
  }
  tasks.push_back(
      {"jobs", [] {
         Rows rows{{"fuzz mmo.angle", "cases/s", fuzz_rate("mmo.angle", "1"), "empty target",
                    empty_fuzz_rate()},
                   {"fuzz mmo.move_step, two jobs", "cases/s", fuzz_rate("mmo.move_step", "2"),
                    "one job", fuzz_rate("mmo.move_step", "1")},
                   {"sweep mmo.angle, two jobs", "cases/s", sweep_rate("mmo.angle", "angle", "2"),
                    "one job", sweep_rate("mmo.angle", "angle", "1")}};
         return rows;
       }});
  tasks.push_back({"memory", [] {
                     fuzz_rate("ddsystem.decompress", "1");
                     rusage usage{};
                     getrusage(RUSAGE_CHILDREN, &usage);
                     return Rows{{"peak memory, fuzz ddsystem.decompress", "MB",
                                  static_cast<double>(usage.ru_maxrss) / 1e3}};
                   }});
  tasks.push_back({"sizes", measure_sizes});
  tasks.push_back({"decoder", measure_decoder});
  return tasks;
}

void print(const Row& row) {
  const auto figure = [](double value) {
    return value >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.2f}", value);
  };
  std::string line = fmt::format("{:<42}{:>10} {:<8}", row.measure, figure(row.value), row.unit);
  if (row.baseline != 0)
    line += fmt::format("{:>7.2f}x {} ({})", row.value / row.baseline, row.baseline_name,
                        figure(row.baseline));
  if (row.ceiling != 0) line += fmt::format("; ceiling {:.1f}x", row.ceiling / row.baseline);
  fmt::println("{}", trim(line));
  std::fflush(stdout);
}

int run(std::vector<std::string> patterns) {
  const bool as_json = std::erase(patterns, "--json") > 0;
  std::vector<Task> tasks = all_tasks();
  std::erase_if(tasks, [&](const Task& task) {
    return !patterns.empty() && std::ranges::none_of(patterns, [&](const std::string& each) {
      return matches(each, task.name);
    });
  });
  if (tasks.empty()) {
    fmt::println(stderr,
                 "usage: ci/bench [--json] [GLOB...], such as 'check mmo.*', 'fuzz *', 'sweep *', "
                 "jobs, memory, sizes, decoder");
    return 2;
  }
  Rows all;
  bool failed = false;
  run_in_children(
      tasks.size(), 1, [&](std::size_t index) { return nlohmann::json(tasks[index].run()).dump(); },
      [&](std::size_t index, const ChildResult& child) {
        if (child.ending != ChildResult::Ending::returned) {
          failed = true;
          return fmt::println(stderr, "{}: {}", tasks[index].name, child.text);
        }
        for (const Row& row : nlohmann::json::parse(child.text).get<Rows>()) {
          all.push_back(row);
          if (!as_json) print(row);
        }
      });
  if (as_json) fmt::println("{}", nlohmann::json{{"measures", all}}.dump(2));
  return failed ? 1 : 0;
}

}  // namespace
}  // namespace doppel::bench

int main(int count, char** words) { return doppel::bench::run({words + 1, words + count}); }
