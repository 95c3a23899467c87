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
    options.add("--recording", &settings_.use_recording, "Use recordings, even with the binary");
    options.add("--no-corpus", &no_corpus_, "Skip the saved cases");
  }

  int run() override {
    check_.use_corpus = !no_corpus_;
    return CheckCommand::run();
  }

 private:
  bool no_corpus_ = false;
};

const Registered<Check> registered_check;

}  // namespace
}  // namespace doppel::cli
