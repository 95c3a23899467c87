#include <algorithm>
#include <nlohmann/json.hpp>

#include "emu/image/names.hpp"
#include "emu/support/format.hpp"
#include "harness/cli/command.hpp"
#include "harness/model/result_json.hpp"
#include "harness/store/recording.hpp"

namespace doppel::cli {
namespace {

struct Row {
  std::string address;
  std::string provenance;
  std::string path;
};

/// Loads the binary only for an entry that is given by name.
Row describe(const Routine& routine, const Project& project) {
  const Original& original = project.suite.original_of(routine);
  Row row{.provenance{name_of(original.provenance)}, .path = project.path_of(original)};
  const std::filesystem::path recording = project.corpus_of(routine) / Subject::recording_name;
  const bool recorded = row.path.empty() && std::filesystem::exists(recording);
  if (row.path.empty()) row.provenance = recorded ? name_of(Provenance::recording) : "missing";
  if (!routine.entry) return row;
  if (routine.entry->name == nullptr) {
    row.address = format_as(routine.entry->address);
  } else if (recorded) {
    row.address =
        format_as(parse_recording_header(read_recording(recording), recording.string()).entry);
  } else if (const auto image = project.image_of(original)) {
    row.address = format_as(emu::resolve(*image, routine.entry->name));
  }
  return row;
}

class List final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"list", "List the routines, and where their originals come from", "list 'game.*'"};
  }

  void declare(Options& options) override {
    options.add("ROUTINES", &patterns_, "Names, globs or originals; by default, all");
    options.add("--json", &json_, "Print JSON");
    options.add("--names", &names_, "Print only the names, one a line");
    options.add_files();
  }

  int run(const Project& project) override {
    const std::vector<const Routine*> routines = project.suite.select(patterns_);
    if (names_) {
      for (const Routine* routine : routines) fmt::println("{}", routine->name);
    } else if (json_) {
      print_json(project, routines);
    } else {
      print_table(project, routines);
    }
    return 0;
  }

 private:
  static void print_json(const Project& project, const std::vector<const Routine*>& routines) {
    const auto or_null = [](const std::string& text) {
      return text.empty() ? nlohmann::json() : nlohmann::json(text);
    };
    nlohmann::json all;
    for (const Routine* routine : routines) {
      const Row row = describe(*routine, project);
      all["routines"].push_back({{"name", routine->name},
                                 {"original", routine->original},
                                 {"path", or_null(row.path)},
                                 {"address", or_null(row.address)},
                                 {"provenance", row.provenance}});
    }
    fmt::println("{}", json_text(all));
  }

  static void print_table(const Project& project, const std::vector<const Routine*>& routines) {
    std::size_t width = std::string_view("routine").size();
    for (const Routine* routine : routines) width = std::max(width, routine->name.size());
    const auto print = [width](std::string_view name, const Row& row) {
      fmt::println("{:<{}}  {:<10}  {:<10}  {}", name, width, row.address, row.provenance,
                   row.path.empty() ? "-" : row.path);
    };
    print("routine", {"address", "provenance", "binary"});
    for (const Routine* routine : routines) print(routine->name, describe(*routine, project));
  }

  std::vector<std::string> patterns_;
  bool json_ = false;
  bool names_ = false;
};

const Registered<List> registered_list;

}  // namespace
}  // namespace doppel::cli
