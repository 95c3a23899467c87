#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "harness/support/children.hpp"

namespace doppel {
namespace {

TEST(Workers, LoseOnlyTheTaskThatDiesThrowsOrHangs) {
  std::vector<std::string> texts(8);
  const auto task = [](std::size_t index) {
    if (index == 1) std::raise(SIGKILL);
    if (index == 3) throw std::runtime_error("bad case");
    if (index == 5) ::pause();
    return std::to_string(index);
  };
  run_in_workers(
      texts.size(), 2, 1, [&] { return task; },
      [&](std::size_t index, const ChildResult& result) { texts[index] = result.text; });
  EXPECT_THAT(texts, testing::ElementsAre("0", "was killed by SIGKILL", "2", "bad case", "4",
                                          "was stopped after 1 s", "6", "7"));
}

}  // namespace
}  // namespace doppel
