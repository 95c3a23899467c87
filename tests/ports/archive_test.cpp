#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>
#include <map>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "tests/ports/stand_in.hpp"

namespace ddsystem {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::HasSubstr;
using Files = std::map<std::string, std::string>;

struct Member {
  std::string name;  ///< With its terminator.
  std::string data;
  std::size_t plain_size = 0;  ///< 0 if stored.
};

std::string dword(std::size_t value) {
  std::string bytes;
  for (std::size_t shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(value >> shift);
  return bytes;
}

std::string record(const Member& member, std::size_t offset) {
  const bool is_packed = member.plain_size != 0;
  return dword(offset) + dword(is_packed ? member.plain_size : member.data.size()) +
         dword(is_packed ? member.data.size() : 0) + dword(0);
}

std::string assemble(const char* signature, std::size_t count, const std::string& index,
                     const std::string& data) {
  const std::string body =
      signature + dword(count) + dword(32 + index.size()) + std::string(20, '\0') + index + data;
  return body + dword(body.size() + 4);
}

std::string ddp2(const std::vector<Member>& members) {
  std::string index;
  std::string data;
  for (const Member& member : members) {
    index += record(member, 32 + 16 * members.size() + data.size());
    data += member.data;
  }
  return assemble("DDP2", members.size(), index, data);
}

/// Three buckets: one of size 0, one that is only its end mark, and one with all the members.
constexpr std::size_t first_record = 32 + 3 * 8 + 1;

std::string ddp3(const std::vector<Member>& members) {
  std::size_t size = 1;
  for (const Member& member : members) size += 17 + member.name.size();
  std::string index = dword(0) + dword(0) + dword(1) + dword(first_record - 1) + dword(size) +
                      dword(first_record) + '\0';
  std::string data;
  for (const Member& member : members) {
    index += static_cast<char>(17 + member.name.size()) +
             record(member, first_record + size + data.size()) + member.name;
    data += member.data;
  }
  return assemble("DDP3", 3, index + '\0', data);
}

std::string patched(std::string archive, std::size_t offset, const std::string& bytes) {
  return archive.replace(offset, bytes.size(), bytes);
}

/// Runs the real program in a folder of its own.
class DdpExtract : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "ddp-extract-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root = pattern;
  }
  void TearDown() override { fs::remove_all(root); }

  int run(const std::string& archive, const std::string& arguments = "out") {
    doppel::write_file(root / "game.dat", archive);
    const std::string command = fmt::format("cd '{}' && '{}' game.dat {} >log 2>&1", root.string(),
                                            DOPPEL_BINARY_DIR "/bin/ddp-extract", arguments);
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    output = doppel::read_file(root / "log", 1 << 20);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  /// Everything under the test's folder but the archive and the log.
  [[nodiscard]] Files written() const {
    Files files;
    for (const auto& item : fs::recursive_directory_iterator(root)) {
      const std::string name = item.path().lexically_relative(root).string();
      if (item.is_directory() || name == "game.dat" || name == "log") continue;
      files[name] = doppel::read_file(item.path(), 1 << 20);
    }
    return files;
  }

  void expect_refused(const std::string& archive, const char* reason) {
    EXPECT_EQ(run(archive), 2) << reason;
    EXPECT_THAT(output, HasSubstr(reason));
    EXPECT_EQ(written(), Files{}) << reason;
  }

  fs::path root;
  std::string output;
};

const std::string script_header = "DDSxHXB\0\0\0\x13\0\0\0\0\0"s;

TEST_F(DdpExtract, UnpacksDecryptsAndNumbersTheEntriesOfDdp2) {
  ASSERT_EQ(run(ddp2({{.data = "\x03OggS\x20", .plain_size = 7},
                      {.data = "\x12" + script_header + "\xE4\x44\x99", .plain_size = 19},
                      {.data = ""}})),
            0);
  EXPECT_EQ(written(), (Files{{"out/00000.ogg", "OggSSSS"},
                              {"out/00001.hxb", script_header + "\x01\x08\x0F"},
                              {"out/00002.bin", ""}}));
}

TEST_F(DdpExtract, TakesSuffixesFromContent) {
  const std::string targa = "\0\0\x02\0\0\0\0\0\0\0\0\0\x01\0\x01\0\x18\0rgb"s;
  ASSERT_EQ(run(ddp3({{"a\0"s, "RIFF....WAVE"}, {"a\0"s, "BM.."}, {"a\0"s, targa}})), 0);
  EXPECT_EQ(written(),
            (Files{{"out/a.wav", "RIFF....WAVE"}, {"out/a.bmp", "BM.."}, {"out/a.tga", targa}}));
}

TEST_F(DdpExtract, ReadsNamesInCp932AndUtf16) {
  // The second byte of the first name is a backslash in ASCII.
  ASSERT_EQ(run(ddp3({{"\x95\x5C\0"s, "1"}, {"\x42\x30z\0\0\0"s, "2"}, {"odd\0"s, "3"}})), 0);
  EXPECT_EQ(written(), (Files{{"out/表.bin", "1"}, {"out/あz.bin", "2"}, {"out/odd.bin", "3"}}));
}

TEST_F(DdpExtract, ReadsNamesInAnotherEncodingOnRequest) {
  const std::string archive = ddp3({{"caf\xE9\0"s, "1"}});
  expect_refused(archive, "--encoding");
  EXPECT_EQ(run(archive, "out --encoding nonsense"), 2);
  ASSERT_EQ(run(archive, "out --encoding CP1252"), 0);
  EXPECT_EQ(written(), (Files{{"out/café.bin", "1"}}));
}

TEST_F(DdpExtract, ListsWithoutWriting) {
  ASSERT_EQ(run(ddp3({{"song\0"s, "\x03OggS\x20", 7}, {"note\0"s, "text"}}), ""), 0);
  EXPECT_EQ(output,
            "      size      packed  file\n"
            "         7           6  song.ogg\n"
            "         4      stored  note.bin\n");
  EXPECT_EQ(written(), Files{});
}

TEST_F(DdpExtract, KeepsEveryNameInsideTheFolder) {
  ASSERT_EQ(run(ddp3({{"../up\0"s, "1"}, {"..\\b\x1B\0"s, "2"}, {"..\0"s, "3"}, {"\0"s, "4"}})), 0);
  EXPECT_EQ(written(), (Files{{"out/_._up.bin", "1"},
                              {"out/_._b_.bin", "2"},
                              {"out/_..bin", "3"},
                              {"out/00003.bin", "4"}}));
}

TEST_F(DdpExtract, KeepsEntriesWhoseNamesCollide) {
  ASSERT_EQ(run(ddp3({{"a\0"s, "1"}, {"a~2\0"s, "2"}, {"a\0"s, "3"}, {"A\0"s, "4"}})), 0);
  EXPECT_EQ(
      written(),
      (Files{
          {"out/a.bin", "1"}, {"out/a~2.bin", "2"}, {"out/a~2~1.bin", "3"}, {"out/A~3.bin", "4"}}));
}

TEST_F(DdpExtract, CutsALongNameBetweenCharacters) {
  ASSERT_EQ(run(ddp3({{std::string(237, '\xB1') + '\0', "1"}})), 0);
  std::string stem;
  while (stem.size() < 198) stem += "ｱ";
  EXPECT_EQ(written(), (Files{{"out/" + stem + ".bin", "1"}}));
}

TEST_F(DdpExtract, ReplacesAFileOnlyWithForce) {
  const std::string archive = ddp3({{"a\0"s, "1"}, {"b\0"s, "2"}});
  doppel::write_file(root / "out/b.bin", "mine");
  EXPECT_EQ(run(archive), 2);
  EXPECT_THAT(output, HasSubstr("b.bin already exists"));
  EXPECT_EQ(written(), (Files{{"out/b.bin", "mine"}}));
  EXPECT_EQ(run(archive, "out --force"), 0);
  EXPECT_EQ(written(), (Files{{"out/a.bin", "1"}, {"out/b.bin", "2"}}));
}

TEST_F(DdpExtract, NeverWritesThroughALink) {
  const std::string archive = ddp3({{"a\0"s, "1"}, {"b\0"s, "2"}});
  doppel::write_file(root / "precious", "mine");
  fs::create_directory(root / "out");
  fs::create_symlink("../absent", root / "out/a.bin");
  EXPECT_EQ(run(archive), 2);
  fs::create_symlink("../precious", root / "out/b.bin");
  EXPECT_EQ(run(archive, "out --force"), 0);
  EXPECT_EQ(written(), (Files{{"precious", "mine"}, {"out/a.bin", "1"}, {"out/b.bin", "2"}}));
}

TEST_F(DdpExtract, ReadsRepackedArchivesWithoutTrailerOrBucketSizes) {
  const auto without_trailer = [](const std::string& archive) {
    return archive.substr(0, archive.size() - 4);
  };
  ASSERT_EQ(run(without_trailer(ddp2({{.data = "first"}}))), 0);
  const std::string three = without_trailer(ddp3({{"a\0\0\0"s, "1"}, {"b\0\0\0"s, "2"}}));
  ASSERT_EQ(run(patched(patched(three, 40, "++++"), 48, "++++")), 0);
  EXPECT_EQ(written(), (Files{{"out/00000.bin", "first"}, {"out/a.bin", "1"}, {"out/b.bin", "2"}}));
}

TEST_F(DdpExtract, CutsALastTokenThatOvershoots) {
  ASSERT_EQ(
      run(ddp2({{.data = "\x03OggS\x20", .plain_size = 6}, {.data = "\x05xyz", .plain_size = 2}})),
      0);
  EXPECT_EQ(written(), (Files{{"out/00000.ogg", "OggSSS"}, {"out/00001.bin", "xy"}}));
}

TEST_F(DdpExtract, NamesTheDamageAndWritesNothing) {
  const std::string two = ddp2({{.data = "abc"}});
  const std::string three = ddp3({{"a\0"s, "abc"}});
  expect_refused("", "not a DDSystem archive");
  expect_refused("DDP2", "cut short");
  expect_refused(two.substr(0, two.size() - 5), "cut short");
  expect_refused(patched(two, 4, dword(0x10000000)), "does not fit");
  expect_refused(patched(two, 32, dword(0xFFFFFFFF)), "entry 0 lies outside");
  expect_refused(patched(two, 36, dword(4)), "entry 0 lies outside");
  expect_refused(patched(three, 52, dword(0xFFFFFFF0)), "bucket 2");
  expect_refused(patched(three, first_record, "\x11"), "wrong length");
  expect_refused(patched(three, first_record, "\x40"), "wrong length");
  expect_refused(patched(three, first_record + 18, "b"), "has no end");
  expect_refused(ddp2({{.data = "good"}, {.data = "\x05xy", .plain_size = 6}}),
                 "entry 1 ends too early");
}

TEST_F(DdpExtract, RefusesClaimsThatWouldExhaustMemoryOrDisk) {
  const auto zeros = [](std::size_t size) {
    const std::string length = dword(size - 4);
    return Member{"", "\0\0\x60\0\xFF"s + std::string(length.rbegin(), length.rend()), size};
  };
  expect_refused(ddp2({zeros(0xFFFFFFFF)}), "over the limit of 256 MiB");
  expect_refused(ddp2({zeros(200 << 20), zeros(200 << 20)}), "64 times");

  const std::string archive = ddp3({{std::string(200, 'a') + '\0', ""}});
  expect_refused(patched(archive, 32, archive.substr(48, 8)), "buckets overlap");
}

TEST_F(DdpExtract, WritesSeedsThatTheBindingsAccept) {
  ASSERT_EQ(run(ddp2({{.data = "\x12" + script_header + "\xE4\x44\x99", .plain_size = 19},
                      {.data = "stored, and no script"}}),
                "corpus --seeds"),
            0);
  ASSERT_EQ(written().size(), 2U);
  for (const std::string routine : {"ddsystem.decompress", "ddsystem.decrypt"}) {
    const fs::path seed = fs::directory_iterator(root / "corpus" / routine)->path();
    EXPECT_TRUE(agrees_with_stand_in(routine, doppel::read_file(seed, 1 << 20)));
  }
}

TEST_F(DdpExtract, ExplainsWrongUsage) {
  EXPECT_EQ(run(ddp2({}), "one two"), 2);
  EXPECT_THAT(output, HasSubstr("expected ARCHIVE"));
  EXPECT_EQ(run(ddp2({{.data = "a"}}), "game.dat"), 2);
  EXPECT_THAT(output, HasSubstr("cannot make the folder"));
}

}  // namespace
}  // namespace ddsystem
