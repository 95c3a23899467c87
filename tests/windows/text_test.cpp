#include <cmath>

#include "tests/windows/guest.hpp"

namespace doppel::emu {
namespace {

using testing::HasSubstr;

constexpr const char* vc6 = "MSVCRT.dll";
constexpr const char* vc2008 = "MSVCR90.dll";
constexpr const char* universal = "api-ms-win-crt-string-l1-1-0.dll";

std::int32_t on_texts(const char* name, const char* library, const char* left,
                      const char* right = "", std::uint32_t count = 99) {
  Guest guest(name, library);
  return guest.call({guest.text(left), guest.text(right), count});
}

TEST(Models, AnswerOnlyForTheirOwnDll) {
  EXPECT_EQ(Guest("log", "engine.dll").try_call({0, 0}).kind, Stop::Kind::unknown_import);
  EXPECT_EQ(Guest("lstrlenA", "msvcrt.dll").try_call({0}).kind, Stop::Kind::unknown_import);
  EXPECT_EQ(Guest("lstrlenA", "KERNEL32.dll").call({0}), 0);
}

TEST(Models, KnowMfcsNewAndDeleteByOrdinal) {
  Guest guest(Import{"MFC42.DLL", "", 823});
  EXPECT_TRUE(guest.arena.heap().contains(Address{static_cast<std::uint32_t>(guest.call({16}))}));
  EXPECT_EQ(find_runtime_function(Import{"MFC71U.DLL", "", 764})->known->name, "??3@YAXPAX@Z");
  EXPECT_EQ(find_runtime_function(Import{"MFC71.DLL", "", 823}), nullptr);
}

TEST(Comparisons, GiveASignOrADifferenceAsTheirVersionDoes) {
  for (const char* old : {"msvcrt20.dll", "msvcrt40.dll", vc6, "msvcr71.dll"}) {
    EXPECT_EQ(on_texts("_stricmp", old, "A", "z"), -1) << old;
    EXPECT_EQ(on_texts("_strnicmp", old, "Z", "a"), 1) << old;
  }
  EXPECT_EQ(on_texts("_stricmp", "msvcr110.dll", "A", "z"), -25);
  EXPECT_EQ(on_texts("_strnicmp", "msvcr110.dll", "A", "z"), -1);
  EXPECT_EQ(on_texts("strncmp", vc2008, "a", "z"), -25);
  EXPECT_EQ(on_texts("strncmp", universal, "a", "z"), -1);
  EXPECT_EQ(on_texts("strncmp", vc6, "abc", "abd", 2), 0);
}

TEST(Comparisons, OfWindowsSortAsADictionaryOrDoNotGuess) {
  EXPECT_EQ(on_texts("lstrcmpA", "kernel32.dll", "apple", "Banana"), -1);
  EXPECT_EQ(on_texts("lstrcmpA", "kernel32.dll", "Apple", "apple"), 1);
  EXPECT_EQ(on_texts("lstrcmpiA", "kernel32.dll", "Apple", "apple"), 0);
  Guest guest("lstrcmpA", "kernel32.dll");
  const Stop& stop = guest.try_call({guest.text("\xE9"), guest.text("e")});
  EXPECT_EQ(stop.kind, Stop::Kind::unsupported);
  EXPECT_THAT(describe(stop), HasSubstr("called lstrcmpA on text whose order depends"));
}

TEST(Strings, AreSearchedAndAppended) {
  EXPECT_EQ(on_texts("strstr", vc6, "hayneedle", "need"), Guest::data.value + 3);
  EXPECT_EQ(on_texts("strstr", vc6, "hay", "need"), 0);
  EXPECT_EQ(on_texts("strcspn", vc6, "key=value", ";="), 3);
  EXPECT_EQ(on_texts("strpbrk", vc6, "key", ";="), 0);
  Guest guest("strncat");
  const std::uint32_t text = guest.text("ab");
  guest.call({text, guest.text("cdef"), 3});
  EXPECT_EQ(guest.text_at(text), "abcde");
}

TEST(Characters, GiveTheBitsOfTheirClass) {
  EXPECT_EQ(Guest("isalpha").call({'a'}), 2);
  EXPECT_EQ(Guest("isspace").call({'\n'}), 8);
  EXPECT_EQ(Guest("isxdigit").call({'g'}), 0);
  EXPECT_EQ(Guest("isdigit", vc2008).call({0xFFFFFFE9}), 0);
  EXPECT_EQ(Guest("isdigit").try_call({0xFFFFFFE9}).kind, Stop::Kind::unsupported);
}

TEST(Numbers, AreParsedAsTheirVersionDoes) {
  EXPECT_EQ(on_texts("atoi", vc6, " \t-12x"), -12);
  EXPECT_EQ(on_texts("atoi", vc6, "4294967297"), 1);
  EXPECT_EQ(on_texts("atoi", vc2008, "4294967297"), 0x7FFFFFFF);

  Guest guest("strtol");
  const std::uint32_t end = guest.room(4);
  const std::uint32_t text = guest.text("-0x1Fg");
  EXPECT_EQ(guest.call({text, end, 0}), -31);
  EXPECT_EQ(guest.memory.read<std::uint32_t>(Address{end}), text + 5);

  Guest real("atof");
  real.call({real.text("1.5d2")});
  EXPECT_EQ(real.caller->machine.pop_x87(), 150);

  Guest itoa("_itoa");
  EXPECT_EQ(itoa.text_at(static_cast<std::uint32_t>(itoa.call({~0U, itoa.room(12), 16}))),
            "ffffffff");
  EXPECT_EQ(Guest("div").try_call({1, 0}).kind, Stop::Kind::exception);
}

std::string printed(const char* format, const std::vector<std::uint32_t>& arguments,
                    const char* name = "sprintf", const char* library = vc6) {
  Guest guest(name, library);
  std::vector<std::uint32_t> words{guest.room(200), guest.text(format)};
  words.append_range(arguments);
  const Stop& stop = guest.try_call(words);
  return stop.kind == Stop::Kind::returned ? guest.text_at(words[0]) : describe(stop);
}

TEST(Sprintf, PrintsAsMicrosoftsDoes) {
  EXPECT_EQ(printed("%+05d|%-4x|%#o|%c%%", {42, 255, 8, 'z'}), "+0042|ff  |010|z%");
  EXPECT_EQ(printed("%I64d %hd %p %5s", {0, 1, 0xFFFF, 0xAB, 0}), "4294967296 -1 000000AB (null)");
  EXPECT_EQ(printed("%e", words_of(1500)), "1.500000e+003");
  EXPECT_EQ(printed("%g", words_of(0.0001)), "0.0001");
  EXPECT_EQ(printed("%.0f", words_of(2.5)), "3");
  EXPECT_EQ(printed("%.20f", words_of(0.1)), "0.10000000000000001000");
  EXPECT_EQ(printed("%.2f", words_of(INFINITY)), "1.#J");
  EXPECT_EQ(printed("%03u", {7}, "wsprintfA", "user32.dll"), "007");
  EXPECT_THAT(printed("%n", {0}), HasSubstr("called sprintf with a format that has no model"));
  EXPECT_THAT(printed("%f", {0, 0}, "wsprintfA", "user32.dll"), HasSubstr("no model"));
}

TEST(Sprintf, CutsShortAsEachFormDoes) {
  Guest old("_snprintf");
  const std::uint32_t buffer = old.room(5);
  EXPECT_EQ(old.call({buffer, 3, old.text("%d"), 12345}), -1);
  EXPECT_EQ(old.text_at(buffer), "123##");

  Guest guest("__stdio_common_vsprintf", "ucrtbase.dll");
  const double value = 1500;
  const std::uint32_t out = guest.room(20);
  EXPECT_EQ(guest.call({2, 0, out, 7, guest.text("%.1e"), 0, guest.place(&value, 8)}), 7);
  EXPECT_EQ(guest.text_at(out), "1.5e+0");
}

}  // namespace
}  // namespace doppel::emu
