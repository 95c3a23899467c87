#include <algorithm>
#include <cctype>

#include "harness/bind/suite.hpp"

#include "doppel/internal/suite.hpp"
#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

[[noreturn]] void fail_to_find(const Suite& suite, std::string_view name) {
  std::vector<std::string> names;
  names.reserve(suite.routines.size());
  for (const Routine& routine : suite.routines) {
    if (routine.name.ends_with(fmt::format(".{}", name))) {
      fail("no routine is named {}; did you mean {}?", name, routine.name);
    }
    names.push_back(routine.name);
  }
  fail("no routine is named {}{}", name, did_you_mean(name, names, "; `list` shows them all"));
}

}  // namespace

Suite& registered_suite() {
  static Suite suite;
  return suite;
}

bool internal::configure_suite(const char* corpus, std::initializer_list<const char*> folders) {
  Suite& suite = registered_suite();
  if (suite.corpus.empty()) suite.corpus = corpus;
  suite.original_folders.insert(suite.original_folders.end(), folders.begin(), folders.end());
  return true;
}

const Routine& Suite::find(std::string_view name) const {
  const auto count = std::ranges::count(routines, name, &Routine::name);
  if (count == 0) fail_to_find(*this, name);
  if (count > 1) fail("{} is declared {} times; give each routine its own name", name, count);
  return *std::ranges::find(routines, name, &Routine::name);
}

std::vector<const Routine*> Suite::select(const std::vector<std::string>& patterns) const {
  const auto fits = [](const std::string& pattern, const Routine& routine) {
    return pattern == routine.original || matches(pattern, routine.name);
  };
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(routines, [&](const Routine& each) { return fits(pattern, each); })) {
      fail_to_find(*this, pattern);
    }
  }
  std::vector<const Routine*> selected;
  for (const Routine& routine : routines) {
    if (patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& each) {
          return fits(each, routine);
        })) {
      selected.push_back(&find(routine.name));
    }
  }
  if (selected.empty()) fail("this suite has no routines; declare one with DOPPEL_ROUTINE");
  std::ranges::sort(selected, {}, &Routine::name);
  return selected;
}

const Original& Suite::original_of(const Routine& routine) const {
  const auto count = std::ranges::count(originals, routine.original, &Original::name);
  if (count == 0) {
    fail("{} has no original; add DOPPEL_ORIGINAL({}).file(\"NAME.exe\");", routine.name,
         routine.original);
  }
  if (count > 1) fail("DOPPEL_ORIGINAL({}) appears {} times; keep one", routine.original, count);
  return *std::ranges::find(originals, routine.original, &Original::name);
}

std::string Suite::routine_of_case(const std::filesystem::path& file) const {
  const auto has = [this](const std::string& name) {
    return std::ranges::contains(routines, name, &Routine::name);
  };
  if (std::string name = routine_named_in(file); !name.empty()) {
    const auto in_other_case = std::ranges::find_if(routines, [&](const Routine& routine) {
      return lower_case(routine.name) == lower_case(name);
    });
    return has(name) || in_other_case == routines.end() ? name : in_other_case->name;
  }
  for (const std::filesystem::path& folder : std::filesystem::absolute(file)) {
    if (has(folder)) return folder;
  }
  fail("{} does not name its routine; add --routine NAME", file.string());
}

}  // namespace doppel
