#include "emu/trace/data_flow.hpp"
#include "tests/windows/guest.hpp"

namespace doppel::emu {
namespace {

/// "read 0x402000+3" for each access of the last call that is not to the stack.
std::vector<std::string> data_accesses(const Guest& guest) {
  std::vector<std::string> found;
  for (const Access& access : guest.trace.accesses) {
    if (guest.arena.stack().contains(access.range.begin)) continue;
    found.push_back(fmt::format("{} {}+{}", access.write ? "write" : "read", access.range.begin,
                                access.range.size()));
  }
  return found;
}

std::string as_string(const std::vector<std::uint8_t>& bytes) {
  return {bytes.begin(), bytes.end()};
}

TEST(TracedModels, HoldTheirArgumentsAndWhatTheyWrite) {
  Guest guest("memset");
  guest.call({guest.room(40), 7, 20});
  ASSERT_EQ(guest.trace.steps.size(), 1);
  const auto accesses = guest.trace.accesses_of(guest.trace.steps[0]);
  ASSERT_EQ(accesses.size(), 4);
  EXPECT_EQ(accesses[1].range.begin, guest.arena.stack().end - 8);
  EXPECT_EQ(accesses[1].value, 7);
  EXPECT_EQ(accesses[3].value, 0x0707070707070707);
  EXPECT_THAT(data_accesses(guest), testing::ElementsAre("write 0x402000+20"));
  EXPECT_THAT(slice(guest.trace, 1, {0, {{0x402013, 0x402014}}}, 9), testing::ElementsAre(0));
  EXPECT_THAT(slice(guest.trace, 1, {0, {{0x402014, 0x402015}}}, 9), testing::IsEmpty());
}

TEST(TracedModels, ReadNoFurtherThanTheFunctionMust) {
  Guest copy("strcpy");
  copy.call({copy.room(8), copy.text("abc")});
  EXPECT_THAT(data_accesses(copy), testing::ElementsAre("read 0x402010+4", "write 0x402000+4"));

  Guest compare("strcmp");
  EXPECT_EQ(compare.call({compare.text("warm"), compare.text("warden")}), 1);
  EXPECT_THAT(data_accesses(compare), testing::ElementsAre("read 0x402000+4", "read 0x402010+4"));
}

TEST(TracedModels, ListWhatTheyComparedPastTheFirstDifference) {
  using namespace std::string_literals;
  Guest guest("strcmp");
  guest.call({guest.text("x"), guest.text("warden")});
  ASSERT_EQ(guest.trace.byte_comparisons.size(), 1);
  const ByteComparison& seen = guest.trace.byte_comparisons[0];
  EXPECT_EQ(seen.right, Address(0x402010));
  EXPECT_EQ(as_string(seen.left_bytes), "x\0"s);
  EXPECT_EQ(as_string(seen.right_bytes), "warden\0"s);
  EXPECT_TRUE(seen.is_text);

  Guest bytes("memcmp");
  bytes.call({bytes.text("a"), bytes.room(400), 400});
  EXPECT_EQ(bytes.trace.byte_comparisons.at(0).left_bytes.size(), 256);
  EXPECT_FALSE(bytes.trace.byte_comparisons.at(0).is_text);

  Guest search("wcschr");
  EXPECT_EQ(search.call({search.text(u"a=b"), '='}), 0x402002);
  EXPECT_EQ(as_string(search.trace.byte_comparisons.at(0).right_bytes), "=\0"s);
  EXPECT_TRUE(search.trace.byte_comparisons.at(0).is_search);
}

TEST(KnownFunctions, SayHowFarEachPointerReaches) {
  const auto extent = [](const Import& import, std::uint32_t dword,
                         const std::vector<std::uint32_t>& words) {
    const auto [bytes, terminated] = find_known_function(import)->buffer_at(dword)->extent(words);
    return std::pair(bytes.value_or(0), terminated);
  };
  EXPECT_THAT(extent({"KERNEL32.dll", "WriteFile"}, 1, {1, 2, 30, 4, 0}), testing::Pair(30, false));
  EXPECT_THAT(extent({"WS2_32.dll", "", 19}, 1, {1, 2, 9, 0}), testing::Pair(9, false));
  EXPECT_THAT(extent({"GDI32.dll", "TextOutW"}, 3, {1, 2, 3, 4, 5}), testing::Pair(10, false));
  EXPECT_THAT(extent({"USER32.dll", "MessageBoxA"}, 2, {1, 2, 3, 4}), testing::Pair(0, true));
  EXPECT_THAT(extent({"USER32.dll", "DrawTextA"}, 1, {1, 2, ~0U, 4, 5}), testing::Pair(0, true));
  EXPECT_THAT(extent({"MSVCR71.dll", "fwrite"}, 0, {1, 6, 7, 4}), testing::Pair(42, false));
  EXPECT_THAT(extent({"msvcrt.dll", "strncmp"}, 1, {1, 2, 3}), testing::Pair(3, true));
}

TEST(KnownFunctions, HaveTheirOwnConventions) {
  EXPECT_EQ(find_known_function("iswctype")->dwords, 2);
  EXPECT_EQ(find_known_function("_CxxThrowException")->passing, KnownFunction::Passing::stdcall);
  EXPECT_FALSE(find_known_symbol("__CxxThrowException@8")->returns);
  EXPECT_FALSE(find_known_symbol("___cxa_throw")->returns);
  EXPECT_EQ(find_known_function(Import{"engine.dll", "exit"}), nullptr);
}

}  // namespace
}  // namespace doppel::emu
