#include "harness/bind/project.hpp"

#include <algorithm>

#include "emu/image/names.hpp"
#include "emu/support/format.hpp"
#include "harness/store/recording.hpp"
#include "harness/support/program.hpp"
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

/// Short if the program is below the current folder.
fs::path program_as_typed() {
  const fs::path nearby = fs::proximate(program_path());
  if (*nearby.begin() == "..") return program_path();
  return nearby.has_parent_path() ? nearby : "." / nearby;
}

}  // namespace

// Windows does not tell GAME.EXE from game.exe, so neither does this.
fs::path Project::find_file(const fs::path& name) const {
  std::vector<fs::path> folders = suite.original_folders;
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

fs::path Project::named_corpus() const {
  return corpus.empty() ? from_environment("DOPPEL_CORPUS") : corpus;
}

fs::path Project::corpus_of(const Routine& routine) const {
  if (const fs::path root = named_corpus(); !root.empty()) return root / routine.name;
  fs::path shipped = installed("corpus") / routine.name;
  return fs::exists(shipped) ? shipped : suite.corpus / routine.name;
}

void Project::require_corpus(bool to_be_written) const {
  const fs::path root = named_corpus();
  if (root.empty() || (to_be_written && !fs::exists(root))) return;
  if (!fs::is_directory(root)) {
    fail("the corpus {} is not a folder; give the one that has a folder for each routine",
         root.string());
  }
  const auto has_folder = [&](const Routine& routine) { return fs::exists(root / routine.name); };
  if (std::ranges::any_of(suite.routines, has_folder)) return;
  const fs::path folder = fs::canonical(root);
  bool is_a_routines =
      std::ranges::contains(suite.routines, folder.filename().string(), &Routine::name);
  for (const fs::path& path : fs::directory_iterator(folder)) {
    is_a_routines |= path.extension() == ".case" ||
                     is_one_of(path.filename().string(), "seeds findings recording.json");
  }
  if (is_a_routines) {
    fail(
        "{} holds one routine's cases, but a corpus has a folder for each routine; give the folder "
        "above it, or `replay` its cases",
        root.string());
  }
}

fs::path Project::usual_path_of(const Original& original) const { return find_file(original.file); }

fs::path Project::path_of(const Original& original) const {
  if (const auto given = exes.find(original.name); given != exes.end()) return given->second;
  const fs::path path = from_environment("DOPPEL_EXE_" + original.name);
  return path.empty() ? usual_path_of(original) : path;
}

const Project::Binary& Project::binary_of(const Original& original) const {
  const fs::path path = path_of(original);
  Binary& binary = binaries_[{original.name, path}];
  if (path.empty() || binary.image) return binary;

  emu::Image image = emu::Image::load(path, original.base);
  if (!original.sha256.empty() && image.sha256 != original.sha256) {
    fail("{} has the SHA-256 {}, but the bindings of {} are for {}; use that version of the file",
         path.string(), image.sha256, original.name, original.sha256);
  }
  if (!original.names_file.empty()) {
    const fs::path names = find_file(original.names_file);
    emu::load_names(image, names.empty() ? path.parent_path() / original.names_file : names);
  }
  std::set<Address> entries;
  for (const Routine& routine : suite.routines) {
    // A fragment or a routine with exits is only part of its function.
    if (routine.original != original.name || !routine.entry || !routine.exits.empty() ||
        routine.convention.kind == Convention::Kind::fragment)
      continue;
    try {
      entries.insert(entry_of(routine, image));
    } catch (const Error&) {
      continue;  // That routine reports it.
    }
  }
  return binary = {std::make_shared<const emu::Image>(std::move(image)),
                   std::make_shared<const std::set<Address>>(std::move(entries))};
}

void Project::preload(const std::vector<const Routine*>& routines) const {
  std::set<std::string> seen;
  for (const Routine* routine : routines) {
    if (use_recording || !seen.insert(routine->original).second) continue;
    try {
      static_cast<void>(binary_of(suite.original_of(*routine)));
    } catch (const Error&) {
      continue;
    }
  }
}

Subject Project::subject(const Routine& routine) const {
  Subject subject{.routine = routine,
                  .original = suite.original_of(routine),
                  .corpus = corpus_of(routine),
                  .program = shell_word(program_as_typed().string())};
  if (!routine.entry) fail("{} has no address; add .at(0x401000, cdecl)", routine.name);
  if (routine.port.invoke == nullptr) fail("{} has no port; add .port(function)", routine.name);
  if (const auto given = exes.find(routine.original); given != exes.end()) {
    subject.file_options += " --exe " + shell_word(routine.original + "=" + given->second.string());
  }
  if (!corpus.empty()) subject.file_options += " --corpus " + shell_word(corpus.string());

  if (!use_recording) {
    const Binary& binary = binary_of(subject.original);
    subject.image = binary.image;
    subject.other_routines = binary.entries;
  }
  if (subject.image) return subject;
  if (!fs::exists(subject.recording_path())) {
    if (use_recording) fail("{} has no recording; make one with `record`", routine.name);
    fail("{} needs {}, which was not found, and has no recording; give --exe {}=PATH", routine.name,
         subject.original.file, routine.original);
  }
  subject.recording = read_recording(subject.recording_path());
  return subject;
}

}  // namespace doppel
