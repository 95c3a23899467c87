// Makes a suite a standard libFuzzer program, for one routine: the one that DOPPEL_ROUTINE names,
// or else the one that the program is named after, with `-` for the dot.

#include <algorithm>
#include <cstdlib>

#include "emu/support/format.hpp"
#include "harness/drive/check.hpp"
#include "harness/fuzz/target.hpp"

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
  void after_run(const Case& values, Verdict verdict) override {
    if (verdict == Verdict::diverge) {
      // ClusterFuzz tells bugs apart by this line.
      fmt::print(stderr, "DEDUP_TOKEN: {} {}\n", session_.routine().name,
                 session_.difference().name);
      fmt::print(stderr, "{} diverges\n{}\n", session_.routine().name,
                 format_divergence(explain(session_, values)));
    } else if (verdict == Verdict::inconclusive) {
      fmt::print(stderr, "{} is inconclusive: {}\n", session_.routine().name, session_.reason());
    } else {
      return;
    }
    // libFuzzer saves the input when its target exits; the harness has taken over SIGABRT.
    std::exit(1);
  }

  [[noreturn]] void give_up(const char* message) override { refuse(message); }
};

const Routine& chosen_routine() {
  if (const char* name = std::getenv("DOPPEL_ROUTINE")) return Suite::instance().find(name);
  std::string name = program_path().filename().string();
  std::ranges::replace(name, '-', '.');
  if (!std::ranges::contains(Suite::instance().routines, name, &Routine::name)) {
    fail("name this program after a routine, as ORIGINAL-ROUTINE, or set DOPPEL_ROUTINE");
  }
  return Suite::instance().find(name);
}

/// Returns the options that suit the routine.
std::vector<std::string> start(std::uint64_t seed) {
  const std::filesystem::path originals = program_path().parent_path() / "originals";
  if (std::filesystem::is_directory(originals)) Suite::instance().original_folders = {originals};
  // Never destroyed: libFuzzer may still call in while the process exits.
  static Session& session = *new Session(chosen_routine());
  if (session.image() == nullptr) {
    fail("{} has only a recording, which cannot answer new cases", session.routine().name);
  }
  [[maybe_unused]] static const FuzzTarget& target = *new CrashingTarget(session, seed);
  // Translating new guest code looks like a leak, and would have inputs run twice.
  return {fmt::format("-max_len={}", FuzzTarget::longest_input(session.schema())),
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
