#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "harness/cli/image_options.hpp"
#include "harness/draft/project.hpp"
#include "harness/support/text.hpp"

namespace doppel::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

Json json_of(const emu::Prototype& prototype) {
  Json arguments = Json::array();
  for (const emu::ParameterUse& parameter : prototype.parameters) {
    arguments.push_back({{"kind", name_of(parameter.kind)},
                         {"in", parameter.reg ? name_of(*parameter.reg) : "stack"},
                         {"size", parameter.size},
                         {"read", parameter.read},
                         {"written", parameter.written},
                         {"indexed", parameter.element != 0},
                         {"certain", parameter.certain}});
  }
  return {{"convention", name_of(prototype.convention)},
          {"popped", prototype.popped},
          {"arguments", arguments},
          {"variadic", prototype.variadic},
          {"result", name_of(prototype.result)},
          {"certain",
           {{"convention", prototype.convention_certain},
            {"argument_count", prototype.count_certain},
            {"result", prototype.result_certain}}},
          {"notes", prototype.notes}};
}

Json json_of(const emu::Image& image, const emu::FunctionOutline& outline) {
  const auto name_at = [&](Address address) {
    return image.names.contains(address) ? Json(image.names.at(address)) : Json();
  };
  Json report{{"version", 1},
              {"image", image.name},
              {"address", format_as(outline.address)},
              {"prototype", json_of(outline.prototype)},
              {"globals", Json::array()},
              {"callees", Json::array()}};
  for (const emu::GlobalUse& global : outline.globals) {
    report["globals"].push_back({{"address", format_as(global.address)},
                                 {"name", name_at(global.address)},
                                 {"size", global.size},
                                 {"read", global.read},
                                 {"written", global.written},
                                 {"indexed", global.indexed}});
  }
  for (const emu::CalleeOutline& callee : outline.callees) {
    report["callees"].push_back({{"address", format_as(callee.address)},
                                 {"name", callee.import != nullptr ? Json(callee.import->label())
                                                                   : name_at(callee.address)},
                                 {"import", callee.import != nullptr},
                                 {"compiler_helper", callee.compiler_helper},
                                 {"prototype", json_of(callee.prototype)}});
  }
  return report;
}

class NewCommand : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"new", "Draft a binding and an empty port for a function",
            "new game.exe 0x4047BA --name checksum --project my-port"};
  }

  void declare(Options& options) override {
    image_.declare(options);
    options.require("FUNCTION", &where_, "The function's address or name");
    options.add("--name", &naming_.routine, "What to call the routine");
    options.add("--original", &naming_.original,
                "What to call the binary; by default, after its file");
    options.add("--project", &project_,
                "Add the draft to this folder, and start a project there if it has none");
    options.add("--json", &json_, "Print JSON");
  }

  int run(const Project&) override {
    const emu::Image image = image_.load();
    const emu::FunctionOutline outline = emu::outline(image, resolve(image, where_));
    naming_.names_file = image_.names;
    const draft::Draft draft = draft_of(image, outline, naming_);
    const std::string routine = draft.original + "." + draft.routine;
    const std::string source =
        fmt::format("{}{}\n{}", draft::preamble, draft.declaration, draft.code);

    std::vector inputs{image_.path};
    if (!image_.names.empty()) inputs.push_back(image_.names);
    const auto files =
        project_.empty() ? std::vector<fs::path>{} : add_to_project(project_, draft, inputs);

    if (json_) {
      Json report = json_of(image, outline);
      report.update({{"routine", routine}, {"source", source}, {"files", Json::array()}});
      for (const fs::path& file : files) report["files"].push_back(file.string());
      fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
    } else if (project_.empty()) {
      fmt::print("{}", source);
    } else {
      for (const fs::path& file : files) fmt::print("wrote {}\n", file.string());
      print_next_steps(draft, routine, files);
    }
    return 0;
  }

 private:
  void print_next_steps(const draft::Draft& draft, const std::string& routine,
                        const std::vector<fs::path>& files) const {
    fmt::print("\nCheck the guesses at the top of {}, and write the port.\n",
               files.back().filename().string());
    if (files.front().filename() != "CMakeLists.txt") {
      fmt::print(
          "CMakeLists.txt is unchanged. Its suite must hold what was written, and have the "
          "binary's folder in ORIGINALS.\n");
      return;
    }
    fmt::print(
        "Then:\n{}  cmake -B build\n"
        "  cmake --build build\n  build/{}_suite check {}\n",
        project_ == "." ? "" : fmt::format("  cd {}\n", shell_word(project_.string())),
        draft.original, routine);
  }

  ImageOptions image_;
  std::string where_;
  draft::Naming naming_;
  fs::path project_;
  bool json_ = false;
};

const Registered<NewCommand> registered_new;

}  // namespace
}  // namespace doppel::cli
