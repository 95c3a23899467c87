#include <fmt/ranges.h>

#include "emu/analysis/outline.hpp"
#include "emu/analysis/reach.hpp"
#include "emu/image/names.hpp"
#include "tests/static/fixtures.hpp"
#include "tests/static/labelled_functions.hpp"

namespace doppel::emu {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using enum Answer::Kind;

class Analysis : public testing::TestWithParam<const char*> {
 protected:
  Analysis() { load_names(image, fixture_path(GetParam()) + ".map"); }

  [[nodiscard]] Scan scanned(std::string_view name) const {
    return scan(image, resolve(image, name));
  }
  [[nodiscard]] Answer reach(std::string_view from, std::string_view to,
                             Depth depth = Depth::through_callees) const {
    return reaches(image, scanned(from), to, depth);
  }

  /// "thiscall(ecx:pointer r36 w8, integer) eax".
  [[nodiscard]] std::string signature(std::string_view name) const {
    const Prototype prototype = outline(image, resolve(image, name)).prototype;
    std::vector<std::string> parameters;
    for (const ParameterUse& parameter : prototype.parameters) {
      std::string& text = parameters.emplace_back(name_of(parameter.kind));
      if (parameter.reg) text = fmt::format("{}:{}", name_of(*parameter.reg), text);
      if (parameter.size != 4) text += std::to_string(parameter.size);
      if (parameter.read != 0) text += fmt::format(" r{}", parameter.read);
      if (parameter.written != 0) text += fmt::format(" w{}", parameter.written);
      if (parameter.element != 0) text += " walked";
    }
    return fmt::format("{}({}) {}", name_of(prototype.convention), fmt::join(parameters, ", "),
                       name_of(prototype.result));
  }

  Image image = fixture(GetParam());
};

INSTANTIATE_TEST_SUITE_P(Levels, Analysis, testing::Values("O0", "O2", "Os"),
                         [](const auto& info) { return info.param; });

std::vector<std::string> texts(const std::vector<Fact>& facts,
                               std::optional<Fact::Kind> kind = {}) {
  std::vector<std::string> found;
  for (const Fact& fact : facts) {
    if (!kind || fact.kind == kind) found.push_back(fact.text);
  }
  return found;
}

TEST_P(Analysis, ListsWhatAFunctionTouches) {
  using enum Fact::Kind;
  EXPECT_THAT(texts(scanned("roll").facts, import), ElementsAre("msvcrt.dll!rand"));
  EXPECT_THAT(texts(scanned("roll").facts, read), Contains(StartsWith("counter (0x")));
  EXPECT_THAT(texts(scanned("roll").facts, write), ElementsAre(StartsWith("counter (0x")));
  EXPECT_THAT(texts(scanned("roll").facts, exit), ElementsAre("ret"));
  EXPECT_THAT(texts(scanned("load_battle").facts, string),
              testing::UnorderedElementsAre("rb", "data\\BTL_01.cns"));
  EXPECT_THAT(texts(scanned("stage_file").facts, string),
              ElementsAre("stage_a.map", "stage_b.map"));
  EXPECT_THAT(texts(scanned("enter_area").facts, call), ElementsAre(StartsWith("start_battle")));
  EXPECT_THAT(texts(scanned("import_in_register").facts, unknown), IsEmpty());
  EXPECT_THAT(texts(scanned("looks_like_a_call").facts), ElementsAre("ret"));
}

TEST_P(Analysis, AnswersWithEvidence) {
  EXPECT_THAT(texts(reach("enter_area", "rand").path),
              ElementsAre(StartsWith("start_battle"), StartsWith("roll"), "msvcrt.dll!rand"));
  EXPECT_EQ(reach("enter_area", "counter").kind, yes);
  EXPECT_EQ(reach("enter_area", "rand", Depth::direct).kind, no);
  EXPECT_EQ(reach("load_battle", "rand").kind, no);
  EXPECT_EQ(reach("sounds", "late.dll!*").kind, yes);
  EXPECT_EQ(mentions(image, scanned("enter_area"), "btl_*.cns", Depth::through_callees).kind, yes);
  EXPECT_EQ(mentions(image, scanned("roll"), "btl_*.cns", Depth::through_callees).kind, no);
  EXPECT_THAT(error_of([&] { return reach("roll", "fopne"); }), HasSubstr("did you mean fopen?"));
}

TEST_P(Analysis, IsNotCertainOfWhatItCouldNotFollow) {
  for (const char* name : {"run_hook", "through_a_variable", "calls_filler"}) {
    EXPECT_EQ(reach(name, "rand").kind, uncertain) << name;
    EXPECT_THAT(reach(name, "rand").doubts, testing::SizeIs(1)) << name;
  }
  EXPECT_EQ(reach("get_roll", "rand").kind, uncertain);
  EXPECT_THAT(reach("get_roll", "rand").path, testing::SizeIs(2));
}

TEST_P(Analysis, KeepsToAWindow) {
  const Address start = resolve(image, "import_in_register");
  EXPECT_THAT(texts(scan(image, {start, start + 1}).facts), ElementsAre(StartsWith("runs on to")));
  const auto answer = [&](std::string_view from, std::string_view to) {
    return reaches(image, scan(image, {resolve(image, from), resolve(image, to)}), "rand",
                   Depth::through_callees)
        .kind;
  };
  EXPECT_EQ(answer("two_levels", "through_the_frame"), no);
  EXPECT_EQ(answer("two_levels", "limit_in_register"),
            uncertain);  // Nothing reaches the second function.
  EXPECT_THAT(error_of([&] { return scan(image, {start, start}); }), HasSubstr("empty"));
  EXPECT_THAT(error_of([&] { return scanned("counter"); }), HasSubstr("not in the code"));
}

TEST_P(Analysis, InfersPrototypes) {
  EXPECT_EQ(signature("add_three"), "stdcall(integer, integer, integer) eax");
  EXPECT_EQ(signature("mix"), "fastcall(ecx:integer, edx:integer, integer) eax");
  EXPECT_EQ(signature("damage"), "thiscall(ecx:pointer r36 w8, integer) eax");
  EXPECT_EQ(signature("damage_twice"), "cdecl(pointer r36 w8) eax");
  EXPECT_EQ(signature("scale"), "cdecl(real, real8) st0");
  EXPECT_EQ(signature("widen"), "cdecl(integer, integer) edx:eax");
  EXPECT_THAT(signature("first_in_edx"), testing::EndsWith(") eax"));
  EXPECT_EQ(signature("clear"), "cdecl(pointer w10) none");
  EXPECT_EQ(signature("sum_bytes"), "cdecl(pointer r1 walked, integer) eax");
  EXPECT_EQ(signature("write_value"), "cdecl(pointer r4 w4, integer) eax");
  EXPECT_EQ(signature("apply"), "cdecl(function, integer) eax");
}

TEST_P(Analysis, OutlinesGlobalsAndCallees) {
  const FunctionOutline roll = outline(image, resolve(image, "roll"));
  EXPECT_THAT(roll.globals, ElementsAre(testing::FieldsAre(resolve(image, "counter"), 4, true, true,
                                                           false, false)));
  ASSERT_EQ(roll.callees.size(), 1U);
  EXPECT_EQ(roll.callees[0].import->name, "rand");
  EXPECT_THAT(roll.callees[0].prototype.parameters, IsEmpty());
  const FunctionOutline twice = outline(image, resolve(image, "damage_twice"));
  ASSERT_EQ(twice.callees.size(), 1U);
  EXPECT_EQ(twice.callees[0].prototype.convention, Prototype::CallStyle::thiscall);
  EXPECT_TRUE(twice.callees[0].prototype.count_certain);
  EXPECT_FALSE(twice.prototype.count_certain);
}

void expect_nine_in_ten(std::span<const LabelledFunction> labels) {
  std::size_t right = 0;
  Image image;
  for (const LabelledFunction& label : labels) {
    if (image.name != label.file) image = Image::load(sample_path(label.file));
    const Prototype found = outline(image, label.address).prototype;
    if (name_of(found.convention) == label.convention &&
        found.parameters.size() == label.arguments) {
      ++right;
    } else {
      fmt::print("{} {} {}: {} with {}, not {} with {}\n", label.file, label.address, label.name,
                 name_of(found.convention), found.parameters.size(), label.convention,
                 label.arguments);
    }
  }
  fmt::print("{} of {} are right\n", right, labels.size());
  EXPECT_GE(right * 10, labels.size() * 9);
}

TEST(Prototype, IsRightForNineInTenDevelopmentFunctions) {
  expect_nine_in_ten(development_functions);
}
TEST(Prototype, IsRightForNineInTenLaterFunctions) { expect_nine_in_ten(later_functions); }

}  // namespace
}  // namespace doppel::emu
