#include "harness/draft/project.hpp"

#include <set>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"

namespace doppel::draft {
namespace fs = std::filesystem;
namespace {

/// A link that leads nowhere counts too.
bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// The folder of `input` as a CMake argument: relative if it is in or beside the project.
std::string folder_argument(const fs::path& input, const fs::path& project) {
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(fs::absolute(input).parent_path(), ignored);
  const std::string near =
      folder.lexically_relative(fs::weakly_canonical(fs::absolute(project), ignored)).string();
  const std::string path = near.empty() || near.starts_with("../..") ? folder.string() : near;
  if (path.find_first_of(";\"\\[]\n") != std::string::npos || path.contains("${") ||
      path.contains("$ENV{") || path.contains("$CACHE{")) {
    fail("CMake cannot take the folder {:?} as it is; move {} to one with a plainer name", path,
         printable(input.filename().string()));
  }
  return '"' + path + '"';
}

std::string cmake_lists(const fs::path& project, const Draft& draft,
                        const std::vector<fs::path>& inputs) {
  std::set<std::string> folders;
  for (const fs::path& input : inputs) folders.insert(folder_argument(input, project));
  std::string originals;
  for (const std::string& folder : folders) originals += " " + folder;
  return fmt::format(R"(cmake_minimum_required(VERSION 4.4)
project({0}_port LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# This refuses a compiler older than GCC 16 or Clang 22.
find_package(doppel REQUIRED)
enable_testing()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
doppel_add_suite({0}_suite SOURCES ${{sources}} ORIGINALS{1})
)",
                     draft.original, originals);
}

}  // namespace

std::vector<fs::path> add_to_project(const fs::path& folder, const Draft& draft,
                                     const std::vector<fs::path>& inputs) {
  const fs::path routine = folder / fmt::format("{}.{}.cpp", draft.original, draft.routine);
  if (is_taken(routine))
    fail("{} exists and is left alone; remove it, or give another --name", routine.string());
  const fs::path lists = folder / "CMakeLists.txt";
  const std::vector<std::pair<fs::path, std::string>> files{
      {lists, is_taken(lists) ? "" : cmake_lists(folder, draft, inputs)},
      {folder / (draft.original + ".cpp"), std::string(preamble) + draft.declaration},
      {routine, std::string(preamble) + draft.code}};
  std::vector<fs::path> written;
  for (const auto& [path, content] : files) {
    if (is_taken(path)) continue;
    write_file(path, content);
    written.push_back(path);
  }
  return written;
}

}  // namespace doppel::draft
