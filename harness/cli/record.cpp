#include "harness/drive/record.hpp"

#include "harness/cli/check_command.hpp"

namespace doppel::cli {
namespace {

class Record final : public CheckCommand {
 public:
  [[nodiscard]] About about() const override {
    return {"record", "Save the original's outcomes, for machines without the binary",
            "record game --exe game=GAME.exe"};
  }

  void declare(Options& options) override {
    CheckCommand::declare(options);
    options.add("--size", &size_, "About how many bytes a routine's recording may take");
    corpus_.declare(options);
  }

 private:
  std::vector<const Routine*> select(const Project& project) override {
    if (words_.empty()) {
      for (const auto& [original, path] : project.exes) words_.push_back(original);
    }
    return CheckCommand::select(project);
  }

  [[nodiscard]] bool writes_corpus() const override { return true; }

  nlohmann::json work(const Project& project, const Routine& routine) override {
    const Subject subject = project.subject(routine);
    return record(subject, {check_, size_, [&] { corpus_.claim(project, subject); }});
  }

  CorpusWriter corpus_;

  std::uint64_t size_ = RecordOptions{}.size;
};

const Registered<Record> registered_record;

}  // namespace
}  // namespace doppel::cli
