#include "harness/fuzz/corpus.hpp"

#include <algorithm>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/fuzz/features.hpp"
#include "harness/search/shrink.hpp"
#include "harness/store/case_file.hpp"
#include "harness/store/recording.hpp"

namespace doppel {
namespace fs = std::filesystem;
namespace {

constexpr std::chrono::milliseconds time_to_shrink_a_seed{1000};

struct Seed {
  Case values;
  std::vector<Feature> features;
  std::size_t size;  ///< As text.
};

CorpusFolders folders_of(const Pair& pair) { return CorpusFolders(pair.subject.corpus); }

std::vector<Feature> not_yet_in(const std::set<Feature>& known, std::vector<Feature> features) {
  std::erase_if(features, [&](const Feature& feature) { return known.contains(feature); });
  return features;
}

/// Greedy set cover: each pick adds the most features, and is the smallest that does.
std::vector<Seed> pick_cover(std::vector<Seed> seeds) {
  std::vector<Seed> cover;
  for (std::set<Feature> known; !seeds.empty();) {
    const auto best = std::ranges::max_element(
        seeds, {}, [](const Seed& seed) { return std::pair(seed.features.size(), ~seed.size); });
    if (best->features.empty()) break;
    cover.push_back(*best);
    known.insert(best->features.begin(), best->features.end());
    for (Seed& seed : seeds) seed.features = not_yet_in(known, std::move(seed.features));
  }
  return cover;
}

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> paths;
  if (!fs::is_directory(folder)) return paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.') &&
        entry.path() != folder / Subject::recording_name) {
      paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

/// Copies a file as it is, with its name and comments. False if it is there already.
bool copy_new(const fs::path& from, fs::path to) {
  const auto content_of = [](const fs::path& path) {
    return read_file(path, 4ULL * Schema::buffer_limit);
  };
  const std::string content = content_of(from);
  if (fs::exists(to) && content_of(to) != content) {
    to.replace_filename(fmt::format("{}-{:.8}.case", to.stem().string(), sha256(content)));
  }
  if (fs::exists(to)) return false;
  write_file(to, content);
  return true;
}

bool save_new(const Schema& schema, const Case& values, const fs::path& folder) {
  if (fs::exists(folder / case_file_name(schema, values))) return false;
  save_case(schema, values, folder);
  return true;
}

}  // namespace

CorpusChange minimise_corpus(Pair& pair) {
  const Schema& schema = pair.schema;
  const fs::path folder = folders_of(pair).seeds;
  CorpusChange change;
  std::vector<Seed> seeds;
  std::set<fs::path> spare;
  std::set<Feature> known;
  for (const fs::path& path : saved_cases(folder)) {
    // `mutate` keeps cases here that no measure of coverage would keep.
    if (is_inside(path, folder / "mutants")) continue;
    const std::optional<Case> values = load_unless_removed(pair.world, path);
    if (!values) continue;
    ++change.read;
    const Measured measured = measure(pair, *values);
    const Judgement& judgement = measured.judgement;
    if (judgement.diverges()) ++change.diverging;
    if (!fs::exists(path) || !is_unedited(path)) {
      measured.adds_to(known);
      continue;
    }
    if (judgement.passes() || judgement.verdict == Verdict::out_of_domain) spare.insert(path);
    if (judgement.passes())
      seeds.push_back({*values, measured.features, format_case(schema, *values).size()});
  }
  if (seeds.empty() && known.empty() && !spare.empty()) {
    fail("no seed of {} can be compared, so all were left; run `check` on it",
         pair.subject.routine.name);
  }

  for (const Seed& seed : pick_cover(std::move(seeds))) {
    const std::vector<Feature> needed = not_yet_in(known, seed.features);
    if (needed.empty()) continue;
    const auto still_covers = [&](const Case& values) {
      const Measured measured = measure(pair, values);
      return measured.judgement.passes() && std::ranges::includes(measured.features, needed);
    };
    Case values = shrink(schema, seed.values, still_covers, time_to_shrink_a_seed);
    if (format_case(schema, values).size() >= seed.size) values = seed.values;
    measure(pair, values).adds_to(known);
    change.added += save_new(schema, values, folder) ? 1 : 0;
    spare.erase(folder / case_file_name(schema, values));
  }
  for (const fs::path& path : spare) {
    if (fs::remove(path)) change.removed.push_back(path);
  }
  return change;
}

CorpusChange merge_corpus(Pair& pair, const std::vector<fs::path>& folders) {
  const CorpusFolders own = folders_of(pair);
  std::set<Feature> known;
  for (const fs::path& path : saved_cases(own.seeds)) {
    if (const auto values = load_unless_removed(pair.world, path))
      measure(pair, *values).adds_to(known);
  }
  CorpusChange change;
  for (const fs::path& folder : folders) {
    const CorpusFolders other(folder);
    for (const fs::path& path : files_under(folder)) {
      const Case values = load_case(pair.world, path).values;
      ++change.read;
      bool added = false;
      // A finding may be one that ends the process, so it is copied without being run.
      if (path.extension() == ".case" && !is_inside(path, other.seeds)) {
        added = copy_new(path, own.root / path.lexically_relative(folder));
      } else if (const Measured measured = measure(pair, values); measured.judgement.diverges()) {
        ++change.diverging;
        added = save_new(pair.schema, values, own.findings);
      } else if (measured.adds_to(known)) {
        added = save_new(pair.schema, values, own.seeds);
      }
      change.added += added ? 1 : 0;
    }
  }
  return change;
}

CorpusChange export_corpus(const Pair& pair, const fs::path& folder) {
  const CorpusFolders own = folders_of(pair);
  const auto write = [&](const Case& values) {
    const std::vector<std::uint8_t> input = pair.schema.encode(values);
    write_file(folder / sha256(as_text(input)).substr(0, 16), as_text(input));
  };
  CorpusChange change;
  for (const fs::path& path : saved_cases(own.root)) {
    if (is_inside(path, own.findings)) continue;
    write(load_case(pair.world, path).values);
    change.added = ++change.read;
  }
  if (change.read == 0) {
    write(pair.world.initial_case());
    change.added = 1;
  }
  return change;
}

}  // namespace doppel
