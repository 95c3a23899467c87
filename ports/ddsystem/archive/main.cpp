/// ddp-extract: lists and extracts DDSystem archives.

#include <getopt.h>

#include <array>
#include <cstdio>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "ports/ddsystem/archive/extract.hpp"
#include "ports/ddsystem/archive/seeds.hpp"

namespace ddsystem {
namespace {

constexpr std::uint64_t max_archive_size = std::uint64_t{1} << 32;

constexpr const char* usage = R"(Lists or extracts a DDP2 or DDP3 archive.

  ddp-extract ARCHIVE        list the entries
  ddp-extract ARCHIVE DIR    extract them into DIR, decompressed and decrypted

  -l, --list           list, even if DIR is given
  -s, --seeds          write fuzzing seeds instead, with DIR as the corpus folder
  -f, --force          replace files that DIR already has
  -e, --encoding NAME  the encoding of 8-bit names (default CP932)
  -h, --help
)";

struct Options {
  std::string archive;
  std::string folder;
  std::string encoding = default_encoding;
  Existing existing = Existing::refuse;
  bool list = false;
  bool seeds = false;
  bool help = false;
};

Options parse(int count, char** arguments) {
  static constexpr auto known =
      std::to_array<option>({{"list", no_argument, nullptr, 'l'},
                             {"seeds", no_argument, nullptr, 's'},
                             {"force", no_argument, nullptr, 'f'},
                             {"encoding", required_argument, nullptr, 'e'},
                             {"help", no_argument, nullptr, 'h'},
                             {}});
  Options options;
  for (int key = 0; (key = getopt_long(count, arguments, "lsfe:h", known.data(), nullptr)) != -1;) {
    switch (key) {
      case 'l': options.list = true; break;
      case 's': options.seeds = true; break;
      case 'f': options.existing = Existing::replace; break;
      case 'e': options.encoding = optarg; break;
      case 'h': return {.help = true};
      default: doppel::fail("see --help for the options");
    }
  }
  const int paths = count - optind;
  if (paths < 1 || paths > 2) doppel::fail("expected ARCHIVE or ARCHIVE DIR; see --help");
  options.archive = arguments[optind];
  if (paths == 1) {
    if (options.seeds) doppel::fail("--seeds needs DIR, the corpus folder");
    options.list = true;
  } else {
    options.folder = arguments[optind + 1];
    if (options.folder.empty()) doppel::fail("DIR is empty; write . for the current folder");
  }
  return options;
}

void list(std::span<const Entry> entries) {
  const std::vector<std::string> files = name_files(entries);
  fmt::print("{:>10}  {:>10}  file\n", "size", "packed");
  for (const Entry& entry : entries) {
    fmt::print("{:>10}  {:>10}  {}\n", entry.plain_size,
               entry.is_packed ? fmt::to_string(entry.data.size()) : "stored", files[entry.number]);
  }
}

void run(const Options& options) {
  if (options.help) return fmt::print("{}", usage);
  doppel::protect_input(options.archive);
  const std::string archive = doppel::read_file(options.archive, max_archive_size);
  const std::vector<Entry> entries = read_index(doppel::as_bytes(archive), options.encoding);
  if (options.list) return list(entries);
  if (options.seeds) {
    const std::size_t count = write_seeds(entries, options.folder);
    return fmt::print("{} saved as seeds in {}\n", count, options.folder);
  }
  extract(entries, options.folder, options.existing);
  fmt::print("{} extracted into {}\n", entries.size(), options.folder);
}

}  // namespace
}  // namespace ddsystem

int main(int count, char** arguments) {
  try {
    ddsystem::run(ddsystem::parse(count, arguments));
    if (std::fflush(stdout) != 0) doppel::fail("cannot write to standard output");
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "ddp-extract: {}\n", error.what());
    return 2;
  }
}
