#include "harness/store/sweep_state.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include <fmt/ranges.h>

#include <sstream>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/support/random.hpp"

namespace doppel {

namespace fs = std::filesystem;

void Stretch::extend(const Stretch& next) {
  end = next.end;
  out_of_domain += next.out_of_domain;
  excused += next.excused;
  adjusted += next.adjusted;
  code.insert_range(next.code);
  code_run.insert_range(next.code_run);
}

std::string Stretch::text() const {
  // Version 1 is the same without the code.
  std::string lines =
      fmt::format("doppel sweep {}\nbegin {}\nend {}\nout_of_domain {}\nexcused {}\nadjusted {}\n",
                  code.empty() ? 1 : 2, begin, end, out_of_domain, excused, adjusted);
  for (const std::uint64_t part : code) {
    lines += fmt::format("{} {}\n", code_run.contains(part) ? "ran" : "missed", part);
  }
  return fmt::format("{}checksum {:x}\n", lines, hash_of(lines));
}

Stretch Stretch::parse(const std::string& text, const std::string& source) {
  Stretch stretch;
  const std::map<std::string, std::uint64_t*> counts{{"begin", &stretch.begin},
                                                     {"end", &stretch.end},
                                                     {"out_of_domain", &stretch.out_of_domain},
                                                     {"excused", &stretch.excused},
                                                     {"adjusted", &stretch.adjusted}};
  // Whatever is misread here shows below, where the text is written again and compared.
  std::istringstream lines(text.substr(text.find('\n') + 1));
  std::string name;
  for (std::uint64_t number = 0; lines >> name >> number;) {
    if (counts.contains(name)) *counts.at(name) = number;
    if (name == "ran" || name == "missed") stretch.code.insert(number);
    if (name == "ran") stretch.code_run.insert(number);
  }
  std::string plain = text;
  std::erase(plain, '\r');
  if (plain != stretch.text() || stretch.end <= stretch.begin) {
    fail("{} is damaged, or is the state of a newer doppel's sweep; delete it", source);
  }
  return stretch;
}

SweepState::SweepState(fs::path folder, std::string name)
    : folder_(std::move(folder)), name_(std::move(name)) {
  std::error_code missing;
  for (const fs::path& path : fs::recursive_directory_iterator(folder_, missing)) {
    if (!path.filename().string().starts_with(name_) || path.extension() != ".sweep") continue;
    stretches_[path] = Stretch::parse(read_file(path, 64U << 20), path.string());
  }
}

Stretch SweepState::finished_from(std::uint64_t begin, std::uint64_t end) const {
  // Runs with different numbers of shards overlap, so more than one chain has to be followed.
  std::map<std::uint64_t, Stretch> chains{{begin, {begin, begin}}};
  for (auto chain = chains.begin(); chain != chains.end(); ++chain) {
    for (const auto& [path, next] : stretches_) {
      if (next.begin != chain->first || next.end > end) continue;
      (chains[next.end] = chain->second).extend(next);
    }
  }
  return chains.rbegin()->second;
}

std::uint64_t SweepState::next_begin(std::uint64_t position, std::uint64_t end) const {
  for (const auto& [path, stretch] : stretches_) {
    if (stretch.begin > position) end = std::min(end, stretch.begin);
  }
  return end;
}

void SweepState::save(const Stretch& stretch, std::uint64_t goal) {
  const fs::path path = folder_ / fmt::format("{}-{}-{}.sweep", name_, stretch.begin, goal);
  write_file(path, stretch.text());
  stretches_[path] = stretch;
}

void SweepState::forget(std::uint64_t begin, std::uint64_t end) {
  std::erase_if(stretches_, [&](const auto& entry) {
    if (entry.second.begin >= end || entry.second.end <= begin) return false;
    fs::remove(entry.first);
    return true;
  });
}

}  // namespace doppel
