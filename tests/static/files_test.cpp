#include "emu/support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "emu/image/names.hpp"
#include "tests/static/fixtures.hpp"

namespace doppel::emu {
namespace {

namespace fs = std::filesystem;

class WriteFile : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "write-file-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root = pattern;
  }
  void TearDown() override { fs::remove_all(root); }

  [[nodiscard]] std::string content(const char* name) const {
    return read_file(root / name, 1 << 20);
  }
  /// What has arrived at a descriptor, which is then closed.
  static std::string drain(int file) {
    std::string text(100, '\0');
    text.resize(
        static_cast<std::size_t>(std::max<ssize_t>(::read(file, text.data(), text.size()), 0)));
    ::close(file);
    return text;
  }

  fs::path root;
};

TEST_F(WriteFile, ReplacesARegularFileWholeAndKeepsItsPermissions) {
  write_file(root / "report", "the old text");
  fs::permissions(root / "report", static_cast<fs::perms>(0640));
  const int reader = ::open((root / "report").c_str(), O_RDONLY);
  write_file(root / "report", "new");
  EXPECT_EQ(content("report"), "new");
  EXPECT_EQ(drain(reader), "the old text");
  EXPECT_EQ(fs::status(root / "report").permissions(), static_cast<fs::perms>(0640));
  EXPECT_EQ(std::distance(fs::directory_iterator(root), {}), 1);
}

TEST_F(WriteFile, WritesThroughLinks) {
  fs::create_directory(root / "site");
  fs::create_symlink("site/latest", root / "link");
  fs::create_symlink("page", root / "site/latest");
  for (const char* text : {"made", "replaced"}) {
    write_file(root / "link", text);
    EXPECT_EQ(content("site/page"), text);
  }
  EXPECT_TRUE(fs::is_symlink(root / "link"));
  EXPECT_TRUE(fs::is_symlink(root / "site/latest"));

  fs::create_symlink("loop", root / "loop");
  EXPECT_THAT(error_of([&] { write_file(root / "loop", ""); }),
              testing::HasSubstr("symbolic links"));
  EXPECT_THAT(error_of([&] { write_file(root / "site", ""); }), testing::HasSubstr("directory"));
}

TEST_F(WriteFile, WritesIntoAPipe) {
  ASSERT_EQ(::mkfifo((root / "pipe").c_str(), 0600), 0);
  const int reader = ::open((root / "pipe").c_str(), O_RDONLY | O_NONBLOCK);
  write_file(root / "pipe", "text");
  EXPECT_EQ(drain(reader), "text");
  EXPECT_TRUE(fs::is_fifo(root / "pipe"));
}

TEST_F(WriteFile, WritesToATerminalOfTheTestsOwn) {
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY);
  if (terminal < 0 || ::unlockpt(terminal) != 0) GTEST_SKIP() << "no pseudo-terminal";
  fs::create_symlink(::ptsname(terminal), root / "device");
  write_file(root / "device", "text");
  EXPECT_TRUE(fs::is_character_file(root / "device"));
  EXPECT_EQ(drain(terminal), "text");
}

TEST_F(WriteFile, GoesOnWhereAnOpenDescriptorIs) {
  write_file(root / "log", "before ");
  const int log = ::open((root / "log").c_str(), O_WRONLY | O_APPEND);
  fs::create_symlink(fmt::format("/proc/self/fd/{}", log), root / "output");
  write_file(root / "output", "after");
  ::close(log);
  EXPECT_EQ(content("log"), "before after");
}

TEST_F(WriteFile, RefusesAnInputUnderAnyName) {
  fs::copy_file(fixture_path("O2.dll"), root / "game.dll");
  fs::copy_file(fixture_path("O2.map"), root / "game.map");
  Image image = Image::load(root / "game.dll");
  load_names(image, root / "game.map");
  fs::create_symlink("game.dll", root / "soft");
  fs::create_hard_link(root / "game.dll", root / "hard");
  for (const char* name : {"game.dll", "./game.map", "soft", "hard", "new/../game.dll"}) {
    EXPECT_THAT(error_of([&] { write_file(root / name, "report"); }),
                testing::HasSubstr("it is the input"))
        << name;
  }
  EXPECT_EQ(sha256(content("game.dll")), image.sha256);
}

}  // namespace
}  // namespace doppel::emu
