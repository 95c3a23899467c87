#include "emu/support/files.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <optional>
#include <set>

#include "emu/support/format.hpp"

namespace doppel {
namespace fs = std::filesystem;
namespace {

/// Kept by name, since the inode of an input that has been deleted may be given to another file.
std::set<fs::path>& protected_inputs() {
  static std::set<fs::path> inputs;
  return inputs;
}

void refuse_input(const fs::path& path) {
  for (const fs::path& input : protected_inputs()) {
    std::error_code missing;
    if (fs::equivalent(path, input, missing)) {
      fail("will not write {}: it is the input {}; choose another name", path.string(),
           input.string());
    }
  }
}

[[noreturn]] void cannot_write(const fs::path& path, int reason) {
  fail("cannot write {}: {}", path.string(), std::strerror(reason));
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// The number in "/dev/fd/3", to which "/dev/stdout" and its kin lead.
std::optional<int> own_descriptor(const fs::path& path) {
  const std::string name = path.filename().string();
  int file = 0;
  std::error_code missing;
  if (std::from_chars(name.data(), name.data() + name.size(), file).ec != std::errc{} ||
      !fs::equivalent(folder_of(path), "/proc/self/fd", missing)) {
    return {};
  }
  return file;
}

/// Where a chain of symbolic links ends. That file need not exist yet.
fs::path follow_links(const fs::path& path) {
  constexpr int link_limit = 40;  // The kernel's.
  fs::path end = path;
  for (int links = 0; links <= link_limit; ++links) {
    std::error_code no_link;
    const fs::path target = fs::read_symlink(end, no_link);
    if (no_link || own_descriptor(end)) return end;
    end = end.parent_path() / target;
  }
  cannot_write(path, ELOOP);
}

void write_in_place(const fs::path& path, std::string_view content) {
  const int file = ::open(path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  const bool done = file >= 0 && write_all(file, content);
  const int reason = errno;
  if (file >= 0) ::close(file);
  if (!done) cannot_write(path, reason);
}

/// Gives a new file the owner and permissions of the regular file that it is to replace, if any.
bool inherit_permissions(int file, const fs::path& path) {
  struct stat old{};
  if (::lstat(path.c_str(), &old) != 0 || !S_ISREG(old.st_mode)) return true;
  // Only root may give a file away, so this may fail. The writer then owns it.
  std::ignore = ::fchown(file, old.st_uid, old.st_gid);
  // Some file systems, such as FAT, have no permissions to set.
  return ::fchmod(file, old.st_mode & ALLPERMS) == 0 || errno == EPERM || errno == ENOTSUP;
}

}  // namespace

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

void protect_input(const fs::path& path) {
  std::error_code missing;
  if (fs::path input = fs::canonical(path, missing); !missing) {
    protected_inputs().insert(std::move(input));
  }
}

void write_file(const fs::path& path, std::string_view content) {
  refuse_input(path);
  const fs::path target = follow_links(path);
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  if (const std::optional<int> file = own_descriptor(target)) {
    // Opening it again would start at the beginning of a file that the shell is appending to.
    std::fflush(nullptr);
    if (!write_all(*file, content)) cannot_write(path, errno);
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    write_in_place(path, content);
  } else {
    replace_file(target, content);
  }
}

void replace_file(const fs::path& path, std::string_view content) {
  const fs::path folder = folder_of(path);
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("cannot make the folder {}: {}", folder.string(), error.message());
  // A name such as "new/../game.exe" leads nowhere until its folder has been made.
  refuse_input(path);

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
  const bool done = file >= 0 && inherit_permissions(file, path) && write_all(file, content) &&
                    (nameless ? name_as(path) || (name_as(hidden) && replace()) : replace());
  const int reason = errno;
  if (file >= 0) ::close(file);
  if (!done) {
    ::unlink(hidden.c_str());
    cannot_write(path, reason);
  }
}

std::string sha256(std::string_view content) {
  std::array<std::uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(as_bytes(content).data(), content.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace doppel
