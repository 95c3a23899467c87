#pragma once

/// Runs programs for tests of the command line.

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace doppel::test {

struct Ran {
  int code = 0;  ///< The exit code, or 128 plus the signal.
  std::string out, err;

  /// For failure messages: `EXPECT_EQ(ran.code, 0) << ran`.
  friend std::ostream& operator<<(std::ostream& stream, const Ran& ran) {
    return stream << "exit code " << ran.code << '\n' << ran.out << ran.err;
  }
};

/// Runs `words[0]`, with no shell and no input, and waits for it. `environment` holds
/// "NAME=value" words to add to this process's.
inline Ran run(const std::vector<std::string>& words,
               const std::vector<std::string>& environment = {}) {
  std::vector<char*> arguments{const_cast<char*>("env")};
  for (const auto* list : {&environment, &words}) {
    for (const std::string& word : *list) arguments.push_back(const_cast<char*>(word.c_str()));
  }
  arguments.push_back(nullptr);

  const int out = ::memfd_create("out", MFD_CLOEXEC);
  const int err = ::memfd_create("err", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const auto& [file, stream] : {std::pair{out, STDOUT_FILENO}, {err, STDERR_FILENO}}) {
    ::fcntl(file, F_SETFL, O_APPEND);
    ::posix_spawn_file_actions_adddup2(&actions, file, stream);
  }
  pid_t child = 0;
  int status = 0;
  const int error = ::posix_spawnp(&child, "env", &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0 || ::waitpid(child, &status, 0) < 0) throw std::runtime_error("cannot run env");

  const auto take = [](int file) {
    std::string text(static_cast<std::size_t>(::lseek(file, 0, SEEK_END)), '\0');
    if (::pread(file, text.data(), text.size(), 0) < 0) text.clear();
    ::close(file);
    return text;
  };
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), take(out), take(err)};
}

/// An empty folder that is removed, with all in it, at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "doppel-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    path = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  [[nodiscard]] std::string operator/(const std::filesystem::path& name) const {
    return path / name;
  }

  std::filesystem::path path;
};

}  // namespace doppel::test
