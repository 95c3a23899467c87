// Makes a suite a standard libFuzzer program, for one routine: the one that DOPPEL_ROUTINE names,
// or else the one that the program is named after, with `-` for the dot.

#include <algorithm>
#include <cstdlib>

#include "emu/support/format.hpp"
#include "harness/bind/project.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/fuzz/target.hpp"
#include "harness/support/program.hpp"

namespace doppel {
namespace {

[[noreturn]] void refuse(const char* message) {
  fmt::print(stderr, "doppel: {}\n", message);
  std::_Exit(2);
}

/// Turns a divergence into the crash that libFuzzer waits for.
class CrashingTarget final : public FuzzTarget {
 public:
  using FuzzTarget::FuzzTarget;

 private:
  void after_run(const Case& values, const Judgement& judgement) override {
    if (judgement.diverges()) {
      // ClusterFuzz tells bugs apart by this line.
      fmt::print(stderr, "DEDUP_TOKEN: {} {}\n", pair_.subject.routine.name,
                 judgement.difference().name);
      fmt::print(stderr, "{} diverges\n{}\n", pair_.subject.routine.name,
                 format_divergence(explain(pair_, values)));
    } else if (judgement.verdict == Verdict::inconclusive) {
      fmt::print(stderr, "{} is inconclusive: {}\n", pair_.subject.routine.name, judgement.reason);
    } else {
      return;
    }
    // libFuzzer saves the input when its target exits; the harness has taken over SIGABRT.
    std::exit(1);
  }

  [[noreturn]] void give_up(const char* message) override { refuse(message); }
};

const Routine& chosen_routine(const Suite& suite) {
  if (const char* name = std::getenv("DOPPEL_ROUTINE")) return suite.find(name);
  std::string name = program_path().filename().string();
  std::ranges::replace(name, '-', '.');
  if (!std::ranges::contains(suite.routines, name, &Routine::name)) {
    fail("name this program after a routine, as ORIGINAL-ROUTINE, or set DOPPEL_ROUTINE");
  }
  return suite.find(name);
}

/// Returns the options that suit the routine.
std::vector<std::string> start(std::uint64_t seed) {
  const std::filesystem::path originals = program_path().parent_path() / "originals";
  Suite& suite = registered_suite();
  if (std::filesystem::is_directory(originals)) suite.original_folders = {originals};
  // Never destroyed: libFuzzer may still call in while the process exits.
  static Pair& pair = *new Pair(Project(suite).subject(chosen_routine(suite)));
  pair.subject.binary_for("fuzzing");
  [[maybe_unused]] static const FuzzTarget& target = *new CrashingTarget(pair, seed);
  // Translating new guest code looks like a leak, and would have inputs run twice.
  return {fmt::format("-max_len={}", FuzzTarget::longest_input(pair.schema)),
          "-detect_leaks=0",
          "-handle_segv=0",
          "-handle_bus=0",
          "-handle_fpe=0",
          "-handle_ill=0",
          "-handle_abrt=0"};
}

}  // namespace
}  // namespace doppel

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  static std::vector<char*> words(*arguments, *arguments + *count);
  static std::vector<std::string> defaults;
  auto seed =
      static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
  for (const std::string_view word : words) {
    if (word.starts_with("-seed=") && word != "-seed=0") seed = doppel::hash_of(word);
  }
  try {
    defaults = doppel::start(seed);
  } catch (const std::exception& error) {
    doppel::refuse(error.what());
  }
  // They come first, so that the command line overrides them.
  for (std::string& option : defaults) words.insert(words.begin() + 1, option.data());
  *count = static_cast<int>(words.size());
  words.push_back(nullptr);
  *arguments = words.data();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return doppel::FuzzTarget::test_one_input(data, size);
}
