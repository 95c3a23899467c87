#include <algorithm>

#include "emu/analysis/mutants.hpp"
#include "emu/decode/control_flow.hpp"
#include "emu/image/names.hpp"
#include "tests/static/fixtures.hpp"

namespace doppel::emu {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

Image image_of(std::string_view hex) {
  Image image{.base = 0x401000};
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    image.bytes.push_back(
        static_cast<std::uint8_t>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16)));
  }
  return image;
}

Instruction decoded(std::string_view hex) { return decode(image_of(hex).bytes, 0x401000).value(); }

constexpr StateSet eax = state_of(Register::eax);
constexpr StateSet ecx = state_of(Register::ecx);
constexpr StateSet edx = state_of(Register::edx);
constexpr StateSet ebx = state_of(Register::ebx);
constexpr StateSet esp = state_of(Register::esp);
constexpr StateSet esi = state_of(Register::esi);
constexpr StateSet edi = state_of(Register::edi);
constexpr StateSet flags = flags_state;
constexpr StateSet x87 = x87_state;
constexpr StateSet xmm0 = xmm_state(0);

TEST(Instruction, KnowsWhatIsReadAndWritten) {
  struct Row {
    const char* hex;
    StateSet reads;
    StateSet writes;
    const char* first_operand;
  };
  for (const Row& row : std::to_array<Row>({
           {"D91B", ebx | x87, x87, "w4"},                      // fstp dword [ebx]
           {"DF3B", ebx | x87, x87, "w8"},                      // fistp qword [ebx]
           {"DC03", ebx | x87, x87, "r8"},                      // fadd qword [ebx]
           {"D93B", ebx, 0, "w2"},                              // fnstcw [ebx]
           {"DD3B", ebx | x87, 0, "w2"},                        // fnstsw [ebx]
           {"DFE0", x87, 3, "w2"},                              // fnstsw ax
           {"DFF1", x87, x87 | flags, nullptr},                 // fcomip st1
           {"F30F1103", ebx | xmm0, 0, "w4"},                   // movss [ebx], xmm0
           {"0F1103", ebx | xmm0, 0, "w16"},                    // movups [ebx], xmm0
           {"F20F1003", ebx, xmm0, "w16"},                      // movsd xmm0, [ebx]
           {"0F2F03", ebx | xmm0, flags, "r16"},                // comiss xmm0, [ebx]
           {"0F57C0", 0, xmm0, "w16"},                          // xorps xmm0, xmm0
           {"8503", eax | ebx, flags, "r4"},                    // test [ebx], eax
           {"A901000000", eax, flags, "r4"},                    // test eax, 1
           {"0F9403", ebx | flags, 0, "w1"},                    // sete [ebx]
           {"0F44C1", eax | ecx | flags, eax, "rw4"},           // cmove eax, ecx
           {"33C0", 0, eax | flags, "w4"},                      // xor eax, eax
           {"1BC0", flags, eax | flags, "w4"},                  // sbb eax, eax
           {"83C9FF", 0, ecx | flags, "w4"},                    // or ecx, -1
           {"8AE1", 0x10, 2, "w1"},                             // mov ah, cl
           {"D3E0", eax | 0x10, eax | flags, "rw4"},            // shl eax, cl
           {"D103", ebx, flags, "rw4"},                         // rol dword [ebx], 1
           {"F7F9", eax | ecx | edx, eax | edx | flags, "r4"},  // idiv ecx
           {"F6E1", 0x11, 3 | flags, "r1"},                     // mul cl
           {"6BC103", ecx, eax | flags, "w4"},                  // imul eax, ecx, 3
           {"99", eax, edx, nullptr},                           // cdq
           {"91", eax | ecx, eax | ecx, "rw4"},                 // xchg ecx, eax
           {"8F03", ebx | esp, esp, "w4"},                      // pop [ebx]
           {"F3A5", ecx | esi | edi, ecx | esi | edi, "w4"},    // rep movsd
           {"F2AE", 1 | ecx | edi, ecx | edi | flags, "r1"},    // repne scasb
           {"0F1F00", 0, 0, "4"},                               // nop [eax]
       })) {
    const Instruction instruction = decoded(row.hex);
    EXPECT_EQ(instruction.reads, row.reads) << instruction.text;
    EXPECT_EQ(instruction.writes, row.writes) << instruction.text;
    if (row.first_operand == nullptr) continue;
    const Operand& first = instruction.operands.at(0);
    EXPECT_EQ(fmt::format("{}{}{}", first.read ? "r" : "", first.written ? "w" : "", first.size),
              row.first_operand)
        << instruction.text;
  }
}

TEST(Instruction, SeesThroughPrefixesAndKnowsItsKind) {
  for (const char* hex : {"F2C3", "F3C3", "F2C20800"}) {
    EXPECT_EQ(decoded(hex).flow, Flow::ret) << hex;
    EXPECT_FALSE(decoded(hex).repeats) << hex;
  }
  EXPECT_EQ(decoded("F27502").op, Op::jcc);
  EXPECT_EQ(decoded("F27502").condition, Condition::ne);
  EXPECT_EQ(decoded("F27502").target, Address{0x401005});
  EXPECT_TRUE(decoded("F3A5").repeats);
  EXPECT_FALSE(decoded("F20F1003").repeats);
  EXPECT_FALSE(decoded("F30FAE00").repeats);
  EXPECT_TRUE(decoded("F20F1003").uses_fpu);
  EXPECT_FALSE(decoded("F3A5").uses_fpu);
  EXPECT_EQ(decoded("0F0B").flow, Flow::trap);
  for (const char* hex : {"FA", "EC", "0F22C0", "0F0113"})
    EXPECT_TRUE(decoded(hex).privileged) << hex;
  EXPECT_FALSE(decoded("668CD8").privileged);
  EXPECT_TRUE(decoded("64A100000000").operands[1].in_fs);
  EXPECT_FALSE(decode(image_of("8B").bytes, 0x401000));
  EXPECT_FALSE(decode({}, 0x401000));
}

/// How many places each jump table of a function goes to.
std::vector<std::size_t> table_sizes(const Image& image, Address function) {
  const ControlFlow flow = follow(image, function);
  EXPECT_THAT(flow.unresolved, IsEmpty());
  std::vector<std::size_t> sizes;
  for (const auto& [address, targets] : flow.directions) {
    if (flow.instructions.at(address).flow == Flow::jump) sizes.push_back(targets.size());
  }
  return sizes;
}

TEST(ControlFlow, ReadsClangsJumpTables) {
  for (const char* level : {"O0", "O2", "Os"}) {
    const Image image = fixture(level);
    EXPECT_THAT(table_sizes(image, resolve(image, "pick")), ElementsAre(6)) << level;
    EXPECT_THAT(table_sizes(image, resolve(image, "pick_unchecked")), ElementsAre(5)) << level;
    EXPECT_THAT(table_sizes(image, resolve(image, "pick_masked")), ElementsAre(4)) << level;
  }
}

TEST(ControlFlow, ReadsOtherCompilersJumpTablesExactly) {
  const Image image = fixture();
  for (const char* name :
       {"two_levels", "through_the_frame", "limit_in_register", "address_in_steps"}) {
    EXPECT_THAT(table_sizes(image, resolve(image, name)), ElementsAre(3)) << name;
  }
  EXPECT_THAT(follow(image, resolve(image, "through_a_variable")).unresolved, SizeIs(1));
}

TEST(ControlFlow, ReadsTheTablesOfMemcpy) {
  // They have negative indexes, and entries that overlap code.
  EXPECT_THAT(table_sizes(Image::load(sample_path("t32.exe")), 0x40B780),
              ElementsAre(4, 3, 4, 8, 4, 4, 4, 4, 4, 8, 3, 4, 4, 4, 4, 4));
}

TEST(ControlFlow, StopsOnlyWhereItMust) {
  const Image image = fixture();
  EXPECT_THAT(follow(image, resolve(image, "never_back")).instructions, SizeIs(1));
  EXPECT_THAT(follow(image, resolve(image, "calls_filler")).instructions, SizeIs(2));
  const Address entry = resolve(image, "import_in_register");
  EXPECT_THAT(follow(image, entry, {entry + 7}).instructions, SizeIs(2));
}

std::vector<std::string> mutants(std::string_view hex) {
  std::vector<std::string> texts;
  for (const Mutant& mutant : mutants_of(image_of(hex), decoded(hex))) texts.push_back(mutant.text);
  return texts;
}

TEST(Mutants, ChangeOneThingEach) {
  EXPECT_THAT(mutants("7C0E"), ElementsAre("jge 0x401010", "jle 0x401010", "jb 0x401010", "nop"));
  EXPECT_THAT(mutants("0F97C0"), ElementsAre("setbe al", "setae al", "setg al", "nop"));
  EXPECT_THAT(mutants("0F44C1"), ElementsAre("cmovne eax, ecx", "nop"));
  EXPECT_THAT(mutants("C1F805"), ElementsAre("shr eax, 5", "sar eax, 6", "sar eax, 4", "nop"));
  EXPECT_THAT(mutants("D1E8"), ElementsAre("sar eax, 1", "nop"));
  EXPECT_THAT(mutants("0FBEC1"), ElementsAre("movzx eax, cl", "nop"));
  EXPECT_THAT(mutants("6603C1"), ElementsAre("sub ax, cx", "nop"));
  EXPECT_THAT(mutants("3DFF000000"), ElementsAre("cmp eax, 0x100", "cmp eax, 0xfe", "nop"));
  EXPECT_THAT(mutants("836B047F"),
              UnorderedElementsAre("add dword ptr [ebx + 4], 0x7f", "sub dword ptr [ebx + 5], 0x7f",
                                   "sub dword ptr [ebx + 3], 0x7f", "sub dword ptr [ebx + 4], 0x7e",
                                   "nop"));
  EXPECT_THAT(mutants("E810000000"), ElementsAre("nop"));
  for (const char* hex : {"90", "8BFF", "8D4900", "EB00"})
    EXPECT_THAT(mutants(hex), IsEmpty()) << hex;
}

TEST(Mutants, OfRealCodeAreDistinctAndAsLongAsTheOriginal) {
  const Image image = Image::load(sample_path("wininst-9.0.exe"));
  std::set<Mutant::Kind> kinds;
  for (const auto& [address, instruction] : follow(image, 0x4056BC).instructions) {
    std::set<std::string> texts{instruction.text};
    for (const Mutant& mutant : mutants_of(image, instruction)) {
      kinds.insert(mutant.kind);
      ASSERT_EQ(mutant.bytes.size(), instruction.size);
      ASSERT_TRUE(texts.insert(mutant.text).second) << mutant.text;
      if (mutant.kind == Mutant::Kind::removed) continue;
      ASSERT_EQ(decode(mutant.bytes, address)->size, instruction.size);
    }
  }
  EXPECT_THAT(kinds, SizeIs(9));
}

}  // namespace
}  // namespace doppel::emu
