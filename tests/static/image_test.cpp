#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>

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
  EXPECT_EQ(plain_name("??$max@H@@YAHHH@Z"), "??$max@H@@YAHHH@Z");
}

TEST(Suggest, OffersOnlyWhatIsNear) {
  const std::vector<std::string> names{"world.angle", "world.move_step"};
  EXPECT_EQ(closest("World.Agnle", names), "world.angle");
  EXPECT_EQ(closest("move_step", names), "world.move_step");
  EXPECT_EQ(closest("render", names), std::nullopt);
}

}  // namespace
}  // namespace doppel::emu
