#include "harness/cli/check_command.hpp"

namespace doppel::cli {
namespace {

class Check final : public CheckCommand {
 public:
  [[nodiscard]] About about() const override {
    return {"check", "Compare ports with their originals on saved, boundary and random cases",
            "check 'game.*' --cases 1000000 --exe game=GAME.exe"};
  }

  void declare(Options& options) override {
    CheckCommand::declare(options);
    options.add_recording();
    options.add("--no-corpus", &no_corpus_, "Skip the saved cases");
  }

 private:
  std::vector<const Routine*> select(const Project& project) override {
    check_.use_corpus = !no_corpus_;
    return CheckCommand::select(project);
  }
  bool no_corpus_ = false;
};

const Registered<Check> registered_check;

}  // namespace
}  // namespace doppel::cli
