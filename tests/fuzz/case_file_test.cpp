#include "harness/store/case_file.hpp"

#include <gtest/gtest.h>

#include "emu/support/files.hpp"
#include "harness/judge/pair.hpp"
#include "harness/search/generator.hpp"
#include "tests/cli/run.hpp"
#include "tests/fuzz/sample_routine.hpp"
#include "tests/subjects.hpp"

namespace doppel::test {
namespace {

// One binding, before and after it gains fields and a global, and has a range narrowed.
struct Before {
  unknown<8> head;
  std::int32_t count;
};
struct After {
  unknown<4> head;
  std::uint32_t flags;
  std::int32_t count;
};
DOPPEL_ROUTINE(sample, before)
    .at(0x47EB40, cdecl)
    .port([](Before&) {})
    .args("actor")
    .global<unknown<8>>("state", 0x4EF800);
DOPPEL_ROUTINE(sample, after)
    .at(0x47EB40, cdecl)
    .port([](After&) {})
    .args("actor")
    .input("actor.count", range(0, 9))
    .global<Node>("state", 0x4EF800)
    .input("state.next", always_null())
    .global<std::int32_t>("entry", 0x4EF664);

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

class CaseFile : public testing::Test {
 protected:
  [[nodiscard]] ParsedCase parse(std::string_view text) const {
    return parse_case(pair.world, text, "in");
  }
  [[nodiscard]] std::uint64_t bits(const Case& values, std::string_view name) const {
    return schema.find_scalar(name)->get(values);
  }
  [[nodiscard]] std::string_view bytes(const Case& values, std::string_view name) const {
    return as_text(values.buffers[schema.objects[schema.find_object(name)].buffer]);
  }

  Pair pair{subject_named("sample.routine")};
  const Schema& schema = pair.schema;
  const std::string sample = read_file(DOPPEL_SOURCE_DIR "/tests/fuzz/version_1.case", 1 << 20);
  TemporaryFolder folder;
};

TEST_F(CaseFile, ReadsAndWritesVersion1) {
  const auto [values, notes] = parse(sample);
  EXPECT_TRUE(notes.empty());
  EXPECT_EQ(bits(values, "speed"), 0xBDCCCCCDU);
  EXPECT_EQ(bits(values, "mask"), 0xFFFFFFFF00000001U);
  EXPECT_EQ(bits(values, "table[15]"), 0x80000000U);
  EXPECT_EQ(bits(values, "world.items[11].x"), 3U);
  EXPECT_EQ(bits(values, "world.items[0].y"), 0xFFFCU);
  EXPECT_EQ(bits(values, "world.slots[7]"), 0U);
  EXPECT_EQ(bits(values, "world.slots[8]"), 1U);
  EXPECT_EQ(bytes(values, "name"), "a \"b\"; #c\xff");
  EXPECT_EQ(bytes(values, "data").substr(47), "/" + std::string(48, '\7') + "0\xff");
  EXPECT_EQ(format_case(schema, values,
                        "Every later version of doppel must read this file as it does today."),
            sample);
}

TEST_F(CaseFile, RandomCasesKeepEveryReachableValue) {
  Generator generator(pair, 1);
  Case values = schema.simplest();
  for (int round = 0; round < 200; ++round) {
    generator.fresh(values);
    const ParsedCase parsed = parse(format_case(schema, values));
    ASSERT_TRUE(parsed.notes.empty()) << parsed.notes[0];
    const std::vector<bool> reached = schema.reachable(values);
    for (const Scalar& scalar : schema.scalars) {
      if (scalar.object != none && !reached[scalar.object]) continue;
      ASSERT_EQ(scalar.get(parsed.values), scalar.get(values)) << scalar.name;
    }
    ASSERT_EQ(parsed.values.buffers, values.buffers);
  }
}

TEST_F(CaseFile, ReadsFilesAsEditorsSaveThem) {
  for (const std::string& text :
       {"\xEF\xBB\xBF" + replaced(sample, "\n", "\r\n"), replaced(sample, " = ", ": "),
        "# A title\n\n" + replaced(sample, "\n", "  # why\n\n"),
        sample.substr(0, sample.size() - 1),
        replaced(replaced(replaced(sample, "world", "World"), "null", "NULL"), "doppel case",
                 "Doppel Case")}) {
    const ParsedCase parsed = parse(text);
    EXPECT_EQ(parsed.values, parse(sample).values) << text;
    EXPECT_TRUE(parsed.notes.empty()) << text;
  }
}

TEST_F(CaseFile, BareLinesChangeTheInitialCase) {
  Case expected = pair.world.initial_case();
  schema.find_scalar("level")->set(expected, 3);
  schema.find_scalar("world.list.next")->set(expected, 1);
  schema.find_scalar("world.list.next.value")->set(expected, 4);
  EXPECT_EQ(parse("level = 3; world.list.next.value = 4").values, expected);
}

TEST_F(CaseFile, RefusesWhatCannotKeepItsMeaning) {
  const std::string start = "doppel case 1\nroutine = sample.routine\n";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {start + "levle = 1",
            "in:3: sample.routine has no input named levle; did you mean level?"},
           {start + "\nlevel = 128",
            "in:4: level cannot be `128`; it takes an integer from -128 to 127"},
           {start + "world.paused = 2", "in:3: world.paused cannot be `2`"},
           {start + "noise = 64", "in:3: noise cannot be `64`"},
           {start + "world.list = &table", "in:3: world.list cannot be `&table`"},
           {start + "table[0..4000000000] = 0",
            "in:3: sample.routine has no input named table[16]"},
           {start + "table[5..5] = 0", "in:3: table[5..5] is not a run"},
           {start + "data[] = hex\n " + std::string(202, '0'), "in:3: data[] has 101 bytes"},
           {start + "data[] = hex\n 0g", "in:4: data[] takes pairs of hex digits"},
           {start + "data[] = hex 00 * 4000000000", "in:3: this makes data[] longer"},
           {start + "level 3", "in:3: expected `name = value`"},
           {"doppel case 3\n", "in:1: this case has version 3"},
           {"doppel case 1\nroutine = other.one", "in:2: this is a case of other.one"}}) {
    EXPECT_EQ(error_of([&] { (void)parse(text); }).substr(0, message.size()), message);
  }
}

TEST_F(CaseFile, NoTruncatedFileIsReadSilently) {
  const std::string path = folder / "cut.case";
  for (std::size_t size = 0; size < sample.size() - 1; ++size) {
    write_file(path, sample.substr(0, size));
    std::string said;
    const std::string error = error_of([&] { said = load_case(pair.world, path).notes.at(0); });
    EXPECT_TRUE(error.starts_with(path) || said.contains("cut short")) << size << ": " << said;
  }
}

TEST_F(CaseFile, TellsRawInputsFromDamagedCases) {
  const Case values = parse(sample).values;
  write_file(folder / "crash-1", as_text(schema.encode(values)));
  EXPECT_EQ(load_case(pair.world, folder / "crash-1").values, values);
  EXPECT_EQ(routine_named_in(folder / "crash-1"), "");

  write_file(folder / "renamed.txt", sample.substr(1));
  EXPECT_THROW(load_case(pair.world, folder / "renamed.txt"), Error);

  const std::filesystem::path saved = save_case(schema, values, folder / "seeds", "two\nlines");
  EXPECT_EQ(routine_named_in(saved), "sample.routine");
  EXPECT_EQ(load_case(pair.world, saved).values, values);
  EXPECT_EQ(saved_cases(folder.path), (std::vector{folder.path / "crash-1", saved}));
}

TEST(BindingChange, ASavedCaseLaysOutTheSameMemory) {
  std::string text;
  std::string actor, state, entry;
  const auto memory_of = [](const Pair& pair, Address address, std::size_t size) {
    return std::string(as_text({pair.world.memory.at(address), size}));
  };
  const auto actor_in = [](const Pair& pair) {
    return pair.world.extent(pair.schema.find_object("actor")).begin;
  };
  {
    Pair before(subject_named("sample.before"));
    const Case values = parse_case(before.world, "actor.count = 1000; noise = 9", "in").values;
    text = format_case(before.schema, values);
    before.world.load(values);
    actor = memory_of(before, actor_in(before), 12);
    state = memory_of(before, 0x4EF800, 4);
    entry = memory_of(before, 0x4EF664, 4);
  }
  Pair after(subject_named("sample.after"));
  const ParsedCase parsed = parse_case(after.world, replaced(text, "before", "after"), "in");
  after.world.load(parsed.values);
  EXPECT_NE(actor.substr(4, 4), std::string(4, '\0'));
  EXPECT_EQ(memory_of(after, actor_in(after), 12), actor);
  EXPECT_EQ(memory_of(after, 0x4EF800, 4), state);
  EXPECT_EQ(memory_of(after, 0x4EF664, 4), entry);
  EXPECT_EQ(
      parsed.notes,
      (std::vector<std::string>{
          "state.value and 2 more: not in the file, so taken as before the binding declared it",
          "actor.count: outside the declared domain, but taken as written"}));
}

}  // namespace
}  // namespace doppel::test
