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
  }

  int run() override {
    if (patterns_.empty()) {
      for (const auto& [original, path] : settings_.exes) patterns_.push_back(original);
    }
    return CheckCommand::run();
  }

 private:
  [[nodiscard]] CheckResult run_one(const Routine& routine) const override {
    return record(routine, settings_, {check_, size_});
  }

  std::uint64_t size_ = RecordOptions{}.size;
};

const Registered<Record> registered_record;

}  // namespace
}  // namespace doppel::cli
