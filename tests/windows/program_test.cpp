#include "emu/analysis/outline.hpp"
#include "tests/windows/guest.hpp"

namespace doppel::emu {
namespace {

Image program(const char* runtime = "msvcrt.dll", std::optional<Address> base = {}) {
  Image image = Image::load(DOPPEL_BINARY_DIR "/tests/windows/program.dll", base);
  for (Import& import : image.imports) import.library = runtime;
  return image;
}

TEST(Qsort, LeavesTiesAsEachReleaseDoes) {
  const std::string pairs = "2a1b2c0d1e2f0g1h2i0j1k2l0m1n";
  const auto check = [&](const char* runtime, QsortOf release, const char* expected) {
    Guest guest(program(runtime));
    const std::uint32_t text = guest.text(pairs);
    guest.call("sort_pairs", {text, 14});
    EXPECT_EQ(guest.text_at(text), expected) << runtime;

    std::string native = pairs;
    const auto by_first = [](const void* left, const void* right) {
      return *static_cast<const char*>(left) - *static_cast<const char*>(right);
    };
    doppel::qsort(native.data(), 14, 2, by_first, release);
    EXPECT_EQ(native, expected) << runtime;
  };
  check("msvcrt.dll", QsortOf::vc6, "0j0m0d0g1e1b1h1k1n2f2l2c2i2a");
  check("msvcr71.dll", QsortOf::vc2002, "0g0m0d0j1k1e1b1n1h2f2l2c2a2i");
}

TEST(Qsort, MayBeCalledByItsOwnComparisonFunction) {
  using namespace std::string_literals;
  Guest guest(program());
  const std::uint32_t words = guest.text("zyx\0cab\0ned"s);
  guest.call("sort_words", {words, 3});
  EXPECT_EQ(guest.text_at(words) + guest.text_at(words + 4) + guest.text_at(words + 8),
            "abcdenxyz");
}

TEST(Qsort, ARunThatStopsInsideItLeavesNothingBehind) {
  Guest guest(program());
  EXPECT_EQ(guest.run(guest.image.exports.at("sort_pairs"), {0x1000, 5}).kind,
            Stop::Kind::read_fault);
  const std::uint32_t text = guest.text("2a1b");
  guest.call("sort_pairs", {text, 2});
  EXPECT_EQ(guest.text_at(text), "1b2a");
}

TEST(Bsearch, FindsTheLowerMiddleOfEqualElements) {
  Guest guest(program());
  const std::uint32_t pairs = guest.text("1a1b1c1d");
  EXPECT_EQ(guest.call("find_pair", {'1', pairs, 4}), pairs + 2);
  EXPECT_EQ(guest.call("find_pair", {'2', pairs, 4}), 0);
}

TEST(EhProlog, BuildsItsCallersFrame) {
  Guest guest(program());
  const std::int32_t two = 2;
  EXPECT_EQ(guest.call("guarded_sum", {40, guest.place(&two, 4)}), 42);
  EXPECT_TRUE(guest.caller->returned_as_declared(
      lay_out(stdcall, std::vector<Shape>(2, {Shape::Kind::integer, 4}), {})));
  EXPECT_EQ(guest.call("handler_record", {}), -1);
  EXPECT_EQ(guest.caller->machine.get(edx), 0);
  Changes changes;
  guest.memory.take_changes(changes);
  EXPECT_THAT(changes, testing::IsEmpty());
}

TEST(EhProlog, IsUnderstoodByTheAnalysis) {
  const Image image = program();
  const Prototype prototype = outline(image, image.exports.at("guarded_sum")).prototype;
  EXPECT_EQ(prototype.convention, Prototype::CallStyle::stdcall);
  ASSERT_EQ(prototype.parameters.size(), 2);
  EXPECT_EQ(prototype.parameters[0].kind, ParameterUse::Kind::integer);
  EXPECT_EQ(prototype.parameters[1].kind, ParameterUse::Kind::pointer);
}

TEST(Process, HasThreadLocalVariablesThatAreComparedAndRestored) {
  for (const std::optional<Address> base : {std::optional<Address>{}, {Address{0x500000}}}) {
    Guest guest(program("msvcrt.dll", base));
    EXPECT_EQ(guest.call("count_up", {2}), 42);
    Changes changes;
    guest.memory.take_changes(changes);
    ASSERT_EQ(changes.size(), 1);
    EXPECT_TRUE(guest.image.thread_locals.overlaps({changes[0].address, changes[0].address + 32}));
    EXPECT_EQ(guest.call("count_up", {1}), 41);
    EXPECT_EQ(guest.call("own_base", {}), guest.image.base.value);
  }
}

TEST(Process, HasTheVariablesThatTheCtypeMacrosRead) {
  Guest guest(program());
  EXPECT_EQ(guest.call("digit_bit", {'7'}), 4);
  EXPECT_EQ(guest.call("digit_bit", {'x'}), 0);
  EXPECT_EQ(guest.call("digit_bit", {~0U}), 0);
  EXPECT_EQ(guest.run(guest.image.exports.at("digit_bit"), {~1U}).kind, Stop::Kind::read_fault);
}

TEST(Process, RunsCodeInDataUnlessTheFileForbidsIt) {
  for (const bool runs_data : {true, false}) {
    Image image = program();
    image.runs_data = runs_data;
    for (Section& section : image.sections) section.executable = false;
    Guest guest(image);
    EXPECT_EQ(guest.run(image.exports.at("own_base"), {}).kind,
              runs_data ? Stop::Kind::returned : Stop::Kind::fetch_fault);
  }
}

TEST(StaticCopy, BehavesAsTheRuntimeOfTheImagesLinker) {
  for (const auto& [linker, expected] : {std::pair{6, 1}, {10, 25}}) {
    Image image = program();
    image.linker_version = {static_cast<std::uint8_t>(linker), 0};
    Guest guest(image);
    guest.caller->model(image.exports.at("own_base"), *find_runtime_function("_stricmp"));
    EXPECT_EQ(guest.call("own_base", {guest.text("Z"), guest.text("a")}), expected);
  }
}

}  // namespace
}  // namespace doppel::emu
