#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "emu/decode/enclosing_name.hpp"
#include "emu/image/names.hpp"
#include "emu/support/files.hpp"
#include "emu/support/suggest.hpp"
#include "tests/static/fixtures.hpp"

namespace doppel::emu {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

/// A PE file to damage.
struct PeFile {
  explicit PeFile(const std::string& path) : bytes(read_file(path, Image::size_limit)) {}

  [[nodiscard]] std::uint32_t get(std::size_t offset) const {
    std::uint32_t value = 0;
    std::memcpy(&value, &bytes[offset], 4);
    return value;
  }
  void set(std::size_t offset, std::uint32_t value) { std::memcpy(&bytes[offset], &value, 4); }
  [[nodiscard]] std::uint32_t header(std::uint32_t offset) const { return get(0x3C) + offset; }
  [[nodiscard]] std::uint32_t directory(std::uint32_t index) const {
    return header(120 + 8 * index);
  }
  [[nodiscard]] std::uint32_t section(std::uint32_t index) const {
    return header(248 + 40 * index);
  }
  [[nodiscard]] std::uint32_t offset_of(std::uint32_t relative) const {
    std::uint32_t i = 0;
    while (relative - get(section(i) + 12) >= get(section(i) + 16)) ++i;
    return relative - get(section(i) + 12) + get(section(i) + 20);
  }
  [[nodiscard]] Image parse(std::optional<Address> base = {}) const {
    return Image::parse(as_bytes(bytes), "x.exe", base);
  }
  [[nodiscard]] std::string error() const {
    return error_of([&] { return parse(); });
  }

  std::string bytes;
};

std::vector<std::string> import_labels(const Image& image) {
  std::vector<std::string> labels(image.imports.size());
  std::ranges::transform(image.imports, labels.begin(), &Import::label);
  return labels;
}

TEST(Image, LoadsProgramsFromEveryCompilerVersion) {
  for (const char* name : {"t32.exe", "wininst-6.0.exe", "wininst-8.0.exe", "wininst-9.0.exe",
                           "wininst-10.0.exe", "wininst-14.0.exe"}) {
    const Image image = Image::load(sample_path(name));
    EXPECT_EQ(image.base, Address{0x400000}) << name;
    EXPECT_TRUE(image.is_code(image.entry)) << name;
    EXPECT_THAT(import_labels(image), testing::Contains("KERNEL32.dll!GetLastError")) << name;
  }
  EXPECT_THAT(Image::load(sample_path("t32.exe")).sha256, testing::StartsWith("6b4195e6"));
}

TEST(Image, MapsSectionsImportsAndZeroTailsAtAnyAlignment) {
  for (const char* level : {"O2", "Os"}) {
    Image image = fixture(level);
    load_names(image, fixture_path(level) + ".map");
    EXPECT_FALSE(image.section_at(resolve(image, "roll"))->writable);
    const Address counter = resolve(image, "counter");
    EXPECT_TRUE(image.section_at(counter)->writable);
    EXPECT_FALSE(image.is_code(counter));
    EXPECT_EQ(image.dword_at(counter), 7U);
    EXPECT_EQ(std::ranges::count(image.from(resolve(image, "zero_tail")).first(0x3000), 0), 0x3000);
    EXPECT_THAT(import_labels(image),
                UnorderedElementsAre("msvcrt.dll!rand", "msvcrt.dll!exit", "msvcrt.dll!fopen",
                                     "msvcrt.dll!#23", "late.dll!play_sound", "late.dll!#7"));
    EXPECT_EQ(image.import_at(resolve(image, "__imp__rand"))->name, "rand");
    EXPECT_EQ(image.import_at(resolve(image, "__imp__play_sound"))->name, "play_sound");
  }
  EXPECT_NE(fixture("Os").sections[0].range.begin.value % page_size, 0U);
}

TEST(Image, ReadsDelayImportsThatHoldAddresses) {
  PeFile file(fixture_path("O2.dll"));
  const Image modern = file.parse();
  const std::uint32_t descriptor = file.offset_of(file.get(file.directory(13)));
  for (std::uint32_t at = file.offset_of(file.get(descriptor + 16)); file.get(at) != 0; at += 4) {
    if (file.get(at) < 0x80000000) file.set(at, file.get(at) + modern.base.value);
  }
  file.set(descriptor, 0);
  for (const std::uint32_t field : {4U, 8U, 12U, 16U})
    file.set(descriptor + field, file.get(descriptor + field) + modern.base.value);
  EXPECT_EQ(import_labels(file.parse()), import_labels(modern));
  EXPECT_EQ(file.parse().imports.back().slot, modern.imports.back().slot);
}

TEST(Image, Relocates) {
  Image image = Image::load(fixture_path("O2.dll"), Address{0x500000});
  load_names(image, fixture_path("O2.map"));
  EXPECT_EQ(image.dword_at(resolve(image, "counter_pointer")), resolve(image, "counter").value);
  EXPECT_TRUE(image.range().contains(image.imports[0].slot));
  EXPECT_THAT(error_of([] { Image::load(sample_path("wininst-6.0.exe"), Address{0x500000}); }),
              HasSubstr("no relocations"));
  EXPECT_THAT(error_of([] { Image::load(fixture_path("O2.dll"), Address{0x7FFFF000}); }),
              HasSubstr("cannot be loaded at"));

  PeFile file(sample_path("t32.exe"));
  file.set(file.offset_of(file.get(file.directory(5))) + 4, 3);
  EXPECT_THAT(error_of([&] { return file.parse(Address{0x500000}); }),
              HasSubstr("relocations is malformed"));
}

TEST(Image, IgnoresAnOverlayAndRoundsFilePointersDown) {
  PeFile file(sample_path("t32.exe"));
  const Image plain = file.parse();
  file.bytes += std::string(5000, 'x');
  EXPECT_TRUE(file.parse().bytes == plain.bytes);
  file.set(file.section(0) + 20, file.get(file.section(0) + 20) + 0x10);
  EXPECT_EQ(file.parse().dword_at(0x401000), plain.dword_at(0x401000));
}

TEST(Image, RefusesOtherFilesByName) {
  EXPECT_THAT(error_of([] { Image::load("/no/such.exe"); }), HasSubstr("No such file"));
  EXPECT_THAT(error_of([] { Image::load(sample_path("t64.exe")); }), HasSubstr("64-bit"));
  const auto after = [](auto damage) {
    PeFile file(sample_path("t32.exe"));
    damage(file);
    return file.error();
  };
  EXPECT_THAT(after([](PeFile& file) { file.bytes.clear(); }), HasSubstr("is empty"));
  EXPECT_THAT(after([](PeFile& file) { file.bytes[0] = '#'; }), HasSubstr("not a Windows EXE"));
  for (const std::size_t size : {2U, 0x80U, 0x150U, 0x300U, 0x8000U, 0x17000U}) {
    EXPECT_THAT(after([&](PeFile& file) { file.bytes.resize(size); }), HasSubstr("truncated"))
        << size;
  }
  EXPECT_THAT(after([](PeFile& file) { file.set(0x3C, 0); }), HasSubstr("DOS"));
  EXPECT_THAT(after([](PeFile& file) { file.set(file.header(0), 'N' | 'E' << 8); }),
              HasSubstr("16-bit"));
  EXPECT_THAT(after([](PeFile& file) { file.set(file.directory(14), 0x2000); }), HasSubstr(".NET"));
  EXPECT_THAT(after([](PeFile& file) { file.set(file.header(80), 0x7000'0000); }),
              HasSubstr("limit of 256 MiB"));
  EXPECT_THAT(after([](PeFile& file) { file.set(file.section(1) + 12, 0x1000); }),
              HasSubstr("overlap"));
  EXPECT_THAT(after([](PeFile& file) {
                std::mt19937 random(1);
                std::generate_n(file.bytes.begin() + 0x400, 0xD000,
                                [&] { return static_cast<char>(random()); });
              }),
              HasSubstr("packed"));
  EXPECT_THAT(after([](PeFile& file) {
                file.bytes.replace(file.section(0), 5, std::string("UPX0\0", 5));
                file.set(file.section(0) + 16, 0);
              }),
              HasSubstr("packed"));
  EXPECT_EQ(after([](PeFile& file) {
              std::fill_n(file.bytes.begin() + 0x400, 0xD000, '\xCC');
              file.set(file.directory(1), 0);
            }),
            "no error");
}

TEST(Image, ReadsImportsAsWindowsDoes) {
  PeFile file(sample_path("t32.exe"));
  const std::size_t count = file.parse().imports.size();
  const std::uint32_t library =
      file.offset_of(file.get(file.offset_of(file.get(file.directory(1))) + 12));
  file.set(file.directory(1) + 4, 0);
  EXPECT_EQ(file.parse().imports.size(), count);
  for (const std::string name : {"\x83\x51\x81\x5B.dll", "a"}) {
    file.bytes.replace(library, name.size() + 1, name + '\0');
    EXPECT_EQ(file.parse().imports.size(), count);
    EXPECT_EQ(file.parse().imports[0].library, name);
  }
}

TEST(Image, IgnoresJunkInTablesThatWindowsDoesNotNeed) {
  const PeFile sound(sample_path("t32.exe"));
  for (const std::uint32_t directory : {0U, 9U, 13U}) {
    for (const std::uint32_t start : {0x1000U, 0x2345U, 0x7FFFFFF0U}) {
      PeFile file = sound;
      file.set(file.directory(directory), start);
      file.set(file.directory(directory) + 4, 0x100);
      ASSERT_EQ(file.error(), "no error") << directory << " " << start;
      EXPECT_EQ(import_labels(file.parse()), import_labels(sound.parse()));
      EXPECT_THAT(file.parse().exports, testing::IsEmpty());
      EXPECT_EQ(file.parse().thread_locals.size(), 0U);
    }
  }
}

TEST(Image, TakesAPictureInTheCodeSectionForNoPacker) {
  const auto scramble = [](PeFile& file, std::size_t from, std::size_t size) {
    std::mt19937 random(1);
    std::generate_n(&file.bytes[from], size, [&] { return static_cast<char>(random()); });
  };
  PeFile file(sample_path("t32.exe"));
  file.set(file.header(40), 0x1000);
  file.set(file.section(0) + 36, 0xE0000020);
  scramble(file, 0x1400, 0xC800);
  EXPECT_EQ(file.error(), "no error");

  // A program with hardly any code is known by its entry, unless that could unpack the rest.
  PeFile tiny(sample_path("t32.exe"));
  tiny.set(tiny.header(40), 0x1000);
  scramble(tiny, 0x420, 0xD7E0);
  EXPECT_EQ(tiny.error(), "no error");
  tiny.set(tiny.section(0) + 36, 0xE0000020);
  EXPECT_THAT(tiny.error(), HasSubstr("packed"));
}

TEST(Image, RunsDataUnlessTheFileForbidsIt) {
  PeFile file(sample_path("t32.exe"));
  const Address data = 0x412000;
  EXPECT_FALSE(file.parse().can_run(data));
  file.set(file.header(92), file.get(file.header(92)) & ~0x0100'0000U);
  EXPECT_NO_THROW(file.parse().require_code(data));
  EXPECT_FALSE(file.parse().is_code(data));
  file.set(file.section(0) + 36, 0x40000040);
  EXPECT_TRUE(file.parse().is_code(0x401000));
}

TEST(Image, DamagedHeadersGiveAnImageOrAnError) {
  const PeFile sound(fixture_path("O2.dll"));
  std::mt19937 random(1);
  int refused = 0;
  for (int i = 0; i < 400; ++i) {
    PeFile file = sound;
    const std::size_t span = i % 2 == 0 ? 0x240 : file.bytes.size() - 4;
    file.set(random() % span & ~3U, static_cast<std::uint32_t>(random()) >> (random() % 32));
    if (file.get(file.header(80) % span) > 1 << 24) continue;
    refused += error_of([&] { return file.parse(Address{0x500000}); }) != "no error" ? 1 : 0;
  }
  EXPECT_GT(refused, 10);
  EXPECT_LT(refused, 300);
}

TEST(Image, SaysWhereTheCodeIs) {
  const Image image = Image::load(sample_path("t32.exe"));
  EXPECT_THAT(error_of([&] { image.require_code(0x412000); }), HasSubstr("0x401000..0x40F000"));
  EXPECT_THAT(error_of([&] { image.require_code(0xB780); }), HasSubstr("give 0x40B780"));
}

Image named_by(const std::string& text) {
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("doppel-names-{}", getpid());
  write_file(path, text);
  Image image = Image::load(sample_path("t32.exe"));
  const std::string error = error_of([&] { load_names(image, path); });
  std::filesystem::remove(path);
  if (error != "no error") throw Error(error);
  return image;
}

TEST(Names, ComeFromBothOfLldsMaps) {
  for (const char* map : {"O2.map", "O2.lldmap"}) {
    Image image = fixture();
    EXPECT_THAT(error_of([&] { resolve(image, "counter"); }), HasSubstr("map or CSV"));
    load_names(image, fixture_path(map));
    EXPECT_EQ(image.dword_at(resolve(image, "counter")), 7U) << map;
    EXPECT_EQ(image.names.at(image.exports.at("_add_three@12")), "add_three") << map;
  }
}

TEST(Names, ComeFromEachToolsFormat) {
  for (const char* text : {
           " game\r\n\r\n Preferred load address is 00400000\r\n\r\n"
           " 0001:00000000 0000d000H .text                   CODE\r\n"
           " 0000:00000000       ___safe_se_handler_count   00401234     <absolute>\r\n"
           " 0001:00000010       ?move@Actor@@QAEXH@Z       00401010 f i actor.obj\r\n",
           "Address  Size     Align Out     In      Symbol\n00001000 0000002a  4096 .text\n"
           "00001010 00000000     0                 public: void __thiscall Actor::move(int)\n",
           "Memory Configuration\n\nLinker script and memory map\n\n"
           "                0x00400000                __image_base__ = 0x400000\n"
           ".text           0x00401000      0x200\n .text$long_name\n"
           "                0x00401010        0xb actor.o\n"
           "                0x00401010                Actor::move(int)\n",
           "Linker script and memory map\n   0x0000000000401010    __ZN5Actor4moveEi\n",
           "Name,Location\nparam_1,Stack[0x4]:4\nthis,ECX:4\nActor::move,00401010\n",
           "Name,Comment,Location\nActor::move,\"two\nlines\",00401010\n",
           "address,name\n401010,old\n  # 401020,gone\n401010,Actor::move\n",
           R"("Name","Location","Type","Namespace","Source")"
           "\n"
           R"("move","00401010","Function","Actor","User Defined")"
           "\n"
           R"("FUN_00401020","00401020","Function","Global","Default")"
           "\n"
           R"("rand","External[0040f000]","External Function","MSVCRT.DLL","Imported")",
           R"x("Function Signature","Label","Location")x"
           "\n"
           R"x("void move(int\, char \"x\")","Actor::move","00401010")x",
           "address|name|size\n# Actors\n\n401010|Actor::move|16\n401020||4\n",
           "address\tsymbol\n0x401010\t?move@Actor@@QAEXH@Z\n",
           "orig_addr,size,name,module\n0x401010,0x8,Actor::move,a.obj\n,0x8,only_rebuilt,a.obj\n",
           "orig_addr,size,name,module\n4198416,8,Actor::move,a.obj\n",
           "\xEF\xBB\xBFMy names;;\r\n;;\r\nNAME; Address ;\r\n\"Actor::move\"; 401010h "
           ";\r\n;;\r\n",
       }) {
    EXPECT_THAT(named_by(text).names, ElementsAre(testing::Pair(Address{0x401010}, "Actor::move")))
        << text;
  }
  EXPECT_EQ(named_by("orig_addr,name,module\n0x401010,map<a, b>::at,a.obj").names.at(0x401010),
            "map<a, b>::at");
  EXPECT_EQ(named_by("address,name\n401010,a\x1B[2J").names.at(0x401010), "a\\x1b[2J");
}

TEST(Names, OfGnuLdKeepTheirOwnUnderscores) {
  const Image image =
      named_by("Linker script and memory map\n 0x401010 tick@4\n 0x401020 _toupper\n");
  EXPECT_EQ(resolve(image, "tick"), Address{0x401010});
  EXPECT_EQ(image.names.at(0x401020), "_toupper");
}

TEST(Names, AreDemangled) {
  for (const auto& [symbol, name] : {std::pair{"?run@game@1@QAEHXZ", "game::game::run"},
                                     {"??HVec@@QBE?AV0@ABV0@@Z", "Vec::operator+"},
                                     {"?count@Actor@@2HA", "Actor::count"},
                                     {"__ZN5ActorD1Ev", "Actor::~Actor"},
                                     {"_ZN1w5tableE", "w::table"},
                                     {"__Z4ticki@4", "tick"},
                                     {"_Zoom", "Zoom"},
                                     {"?broken@", "?broken@"}}) {
    EXPECT_EQ(plain_name(symbol), name);
  }
  for (const auto& [declaration, name] :
       {std::pair{"void __cdecl cooperator(int)", "cooperator"},
        {"int __cdecl operator_menu(void)", "operator_menu"},
        {"public: int __thiscall Actor::operator()(int)", "Actor::operator()"},
        {"public: bool __thiscall Actor::operator<(struct Actor &)", "Actor::operator<"},
        {"void * __cdecl operator new(unsigned int)", "operator new"},
        {"class pair<int, int> __cdecl biggest<unsigned int>(unsigned int)",
         "biggest<unsigned int>"},
        {"int __cdecl `anonymous namespace'::f(void)", "`anonymous namespace'::f"},
        {"(anonymous namespace)::f(int)", "(anonymous namespace)::f"},
        {"void (__cdecl *handler)(int)", "handler"},
        {"int *w::table", "w::table"}}) {
    EXPECT_EQ(declared_name(declaration), name);
  }
}

TEST(Names, AnExactExportWinsOverAPlainName) {
  Image image = fixture();
  image.exports = {{"toupper", Address{0x10001000}}, {"_toupper", Address{0x10001010}}};
  EXPECT_EQ(resolve(image, "toupper"), Address{0x10001000});
  EXPECT_EQ(resolve(image, "_toupper"), Address{0x10001010});
}

TEST(Names, CoverOnlyTheCodeOfTheirFunction) {
  const Image image = named_by("address,name\n401000,first");
  EXPECT_EQ(enclosing_name(image, 0x401000), "first");
  EXPECT_EQ(enclosing_name(image, image.entry), std::nullopt);
}

TEST(Names, OfAnotherBuildAreRefused) {
  const auto map_stamped = [](std::uint32_t stamp) {
    return fmt::format(
        " game\n\n Timestamp is {:08x} (Mon)\n\n Preferred load address is 00400000\n"
        " 0001:00000010  _tick@4  00401010 f  a.obj\n",
        stamp);
  };
  const std::uint32_t own = Image::load(sample_path("t32.exe")).timestamp;
  EXPECT_EQ(named_by(map_stamped(own)).names.at(0x401010), "tick");
  EXPECT_THAT(error_of([&] { named_by(map_stamped(own + 1)); }), HasSubstr("another build"));
}

TEST(Names, BadFilesAreExplained) {
  EXPECT_THAT(error_of([] { named_by(""); }), HasSubstr("neither"));
  EXPECT_THAT(error_of([] { named_by(std::string("\xFF\xFEn\0a\0", 6)); }), HasSubstr("UTF-8"));
  EXPECT_THAT(error_of([] { named_by("address,name\n\n4.01E+05,a"); }),
              HasSubstr("line 3: \"4.01E+05\""));
  EXPECT_THAT(error_of([] { named_by("address,name\n10001000,a"); }),
              HasSubstr("names nothing in t32.exe"));
}

TEST(Names, ResolveAddressesNamesAndSlips) {
  const Image image = named_by("address,name\n401010,add\n401020,update\n401030,twin\n401040,twin");
  for (const char* text : {"0x401010", "00401010", "401010h", "FUN_00401010", "add"}) {
    EXPECT_EQ(resolve(image, text), Address{0x401010}) << text;
  }
  EXPECT_THAT(error_of([&] { resolve(image, "udpate"); }), HasSubstr("did you mean update?"));
  EXPECT_THAT(error_of([&] { resolve(image, "twin"); }), HasSubstr("0x401030, 0x401040"));
  EXPECT_THAT(error_of([&] { resolve(image, "0x100401010"); }), HasSubstr("32-bit"));
  EXPECT_EQ(resolve(fixture(), "mix"), fixture().exports.at("@mix@12"));
  EXPECT_EQ(plain_name("??1Actor@world@@UAE@XZ"), "world::Actor::~Actor");
  EXPECT_EQ(plain_name("??$max@H@@YAHHH@Z"), "max<int>");
}

TEST(Suggest, OffersOnlyWhatIsNear) {
  const std::vector<std::string> names{"world.angle", "world.move_step"};
  EXPECT_EQ(closest("World.Agnle", names), "world.angle");
  EXPECT_EQ(closest("move_step", names), "world.move_step");
  EXPECT_EQ(closest("render", names), std::nullopt);
}

}  // namespace
}  // namespace doppel::emu
