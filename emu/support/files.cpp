#include "emu/support/files.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "emu/support/format.hpp"

namespace doppel {
namespace fs = std::filesystem;

bool write_all(int file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::string read_file(const fs::path& path, std::uint64_t limit) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) fail("cannot read {}: {}", path.string(), error.message());
  if (size > limit) {
    fail("{} has {} bytes, over the limit of {} MiB", path.string(), size, limit >> 20);
  }
  std::string content(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(content.data(), static_cast<std::streamsize>(size))) {
    fail("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("cannot make the folder {}: {}", folder.string(), error.message());

  // The file has no name until it is complete, so a kill leaves nothing half-written. Where the
  // file system cannot do that, the hidden name keeps it from being read.
  const fs::path hidden = folder / fmt::format(".{}.partial", ::getpid());
  ::unlink(hidden.c_str());
  int file = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  const bool nameless = file >= 0;
  if (!nameless) file = ::open(hidden.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  const auto name_as = [&](const fs::path& name) {
    const std::string self = fmt::format("/proc/self/fd/{}", file);
    return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  const auto replace = [&] { return ::rename(hidden.c_str(), path.c_str()) == 0; };
  const bool done = file >= 0 && write_all(file, content) &&
                    (nameless ? name_as(path) || (name_as(hidden) && replace()) : replace());
  const int reason = errno;
  if (file >= 0) ::close(file);
  if (!done) {
    ::unlink(hidden.c_str());
    fail("cannot write {}: {}", path.string(), std::strerror(reason));
  }
}

std::string sha256(std::string_view content) {
  std::array<std::uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(as_bytes(content).data(), content.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace doppel
