#include "harness/drive/check.hpp"
#include "harness/judge/pair.hpp"
#include "harness/search/generator.hpp"
#include "harness/store/case_file.hpp"
#include "measure.hpp"
#include "tests/cli/run.hpp"
#include "tests/subjects.hpp"

namespace doppel::bench {
namespace {

/// Nanoseconds for a case, at best, of `count` random ones after a first round.
double cost_of_a_case(std::string_view name, std::uint32_t count) {
  Pair pair(subject_named(name));
  Generator generator(pair, 1);
  Case values = pair.world.initial_case();
  double best = 1e9;
  for (std::int32_t round = 0; round < 5; ++round) {
    best = std::min(best, seconds_of([&] {
                      for (std::uint32_t made = 0; made < count; ++made) {
                        generator.next(values);
                        if (!pair.judge(values).agrees())
                          fail("{} does not agree: {}", name, pair.judge(values).reason);
                      }
                    }));
  }
  return best * 1e9 / count;
}

/// Microseconds that a saved case adds to `check`.
double cost_of_a_saved_case(std::uint32_t count) {
  const test::TemporaryFolder folder;

  Pair pair(subject_named("mmo.move_step"));
  Generator generator(pair, 1);
  Case values = pair.world.initial_case();
  for (std::uint32_t made = 0; made < count; ++made) {
    generator.fresh(values);
    save_case(pair.schema, values, folder.path);
  }
  pair.judge(values);
  return 1e6 / count * seconds_of([&] {
           for (const std::filesystem::path& file : saved_cases(folder.path))
             pair.judge(load_case(pair.world, file).values);
         });
}

}  // namespace

Rows measure_sizes() {
  Rows rows;
  rows.push_back({"start-up to the first case, 10 MB image", "ms",
                  1e3 * seconds_of([] {
                    Pair pair(subject_named("image_10MB.scramble"));
                    pair.judge(pair.world.initial_case());
                  })});
  rows.push_back({"a case, 50 MB image", "ns", cost_of_a_case("image_50MB.scramble", 500'000),
                  "30 KB", cost_of_a_case("image_30KB.scramble", 500'000)});
  const auto a_byte = [](std::string_view size, std::uint32_t bytes) {
    return cost_of_a_case(fmt::format("image_30KB.buffer_{}", size),
                          std::max(1U, (1U << 20) / bytes)) /
           bytes;
  };
  rows.push_back({"a byte, 16 B buffer", "ns", a_byte("16B", 16)});
  rows.push_back({"a byte, 16 KiB buffer", "ns", a_byte("16KiB", 16 << 10)});
  rows.push_back({"a byte, 16 MiB buffer", "ns", a_byte("16MiB", 16 << 20), "1.6 MiB",
                  a_byte("1600KiB", (16 << 20) / 10)});
  rows.push_back({"a saved case, corpus of 10,000", "us", cost_of_a_saved_case(10'000), "100",
                  cost_of_a_saved_case(100)});
  return rows;
}

}  // namespace doppel::bench
