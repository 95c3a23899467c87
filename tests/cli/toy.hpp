#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/cli/run.hpp"

namespace doppel::test {

using ::testing::HasSubstr;
using ::testing::Not;

/// Runs the suite of fixture/toy.cpp, with a corpus and a cache of its own.
class Toy : public ::testing::Test {
 protected:
  Toy() { std::filesystem::create_directory(folder / "corpus"); }

  /// `variant` is one that fixture/toy.cpp knows. The binary is not at hand.
  [[nodiscard]] Ran without_exe(std::vector<std::string> words,
                                const std::string& variant = "") const {
    words.insert(words.begin(), TOY_SUITE);
    return run(words, {"TOY=" + variant, "DOPPEL_CORPUS=" + folder / "corpus",
                       "XDG_CACHE_HOME=" + folder / "cache"});
  }
  [[nodiscard]] Ran toy(std::vector<std::string> words, const std::string& variant = "") const {
    words.insert(words.end(), {"--exe", "toy=" TOY_EXE});
    return without_exe(words, variant);
  }
  static nlohmann::json json_of(const Ran& ran) { return nlohmann::json::parse(ran.out); }

  TemporaryFolder folder;
};

/// The exit code is `code`, and the output or the errors hold `text`.
inline void expect(const Ran& ran, int code, const std::string& text) {
  EXPECT_EQ(ran.code, code) << ran;
  EXPECT_THAT(ran.out + ran.err, HasSubstr(text));
}

}  // namespace doppel::test
