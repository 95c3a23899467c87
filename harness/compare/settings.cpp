#include "harness/compare/settings.hpp"

#include <cctype>
#include <cstdlib>

#include "emu/image/names.hpp"
#include "emu/support/format.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace fs = std::filesystem;
namespace {

fs::path installed(std::string_view part) {
  return program_path().parent_path().parent_path() / "share/doppel" / part;
}

fs::path from_environment(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

/// Windows does not tell GAME.EXE from game.exe, so neither does this.
fs::path find_file(const fs::path& name) {
  std::vector<fs::path> folders = Suite::instance().original_folders;
  folders.insert(folders.begin(), installed("originals"));
  folders.push_back(program_path().parent_path());
  std::error_code ignored;
  for (const fs::path& folder : folders) {
    fs::path exact = folder / name;
    if (fs::exists(exact, ignored)) return exact;
    for (const fs::directory_entry& entry : fs::directory_iterator(exact.parent_path(), ignored)) {
      if (lower_case(entry.path().filename().string()) == lower_case(name.filename().string())) {
        return entry.path();
      }
    }
  }
  return {};
}

}  // namespace

fs::path program_path() { return fs::read_symlink("/proc/self/exe"); }

fs::path Settings::corpus_of(const Routine& routine) const {
  fs::path root = corpus.empty() ? from_environment("DOPPEL_CORPUS") : corpus;
  if (root.empty()) {
    root = Suite::instance().corpus;
    if (fs::exists(installed("corpus") / routine.name)) root = installed("corpus");
  }
  return root / routine.name;
}

fs::path Settings::path_of(const Original& original) const {
  if (const auto given = exes.find(original.name); given != exes.end()) return given->second;
  const fs::path path = from_environment("DOPPEL_EXE_" + original.name);
  return path.empty() ? find_file(original.file) : path;
}

std::shared_ptr<const emu::Image> Settings::image_of(const Original& original) const {
  const fs::path path = path_of(original);
  if (path.empty()) return nullptr;
  // Only the last is kept: routines run in order of name, so those of one original are together.
  static std::string cached_key;
  static std::shared_ptr<const emu::Image> cached;
  std::error_code ignored;
  const std::string key =
      fmt::format("{}\n{}\n{}", original.name, path.string(),
                  fs::last_write_time(path, ignored).time_since_epoch().count());
  if (key == cached_key) return cached;

  emu::Image image = emu::Image::load(path, original.base);
  if (!original.sha256.empty() && image.sha256 != original.sha256) {
    fail("{} has the SHA-256 {}, but the bindings of {} are for {}; use that version of the file",
         path.string(), image.sha256, original.name, original.sha256);
  }
  if (!original.names_file.empty()) {
    const fs::path names = find_file(original.names_file);
    emu::load_names(image, names.empty() ? path.parent_path() / original.names_file : names);
  }
  cached = std::make_shared<const emu::Image>(std::move(image));
  cached_key = key;
  return cached;
}

std::string Settings::command_line(std::string_view command, const Routine& routine) const {
  const fs::path nearby = fs::proximate(program_path());
  const bool is_below = *nearby.begin() != "..";
  const fs::path program = !is_below                  ? program_path()
                           : nearby.has_parent_path() ? nearby
                                                      : "." / nearby;
  std::string line = fmt::format("{} {}", shell_word(program.string()), command);
  if (const auto given = exes.find(routine.original); given != exes.end()) {
    line += " --exe " + shell_word(routine.original + "=" + given->second.string());
  }
  if (!corpus.empty()) line += " --corpus " + shell_word(corpus.string());
  return line;
}

}  // namespace doppel
