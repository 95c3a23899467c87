// Prints a hash of the cases that a seed gives each routine, from every source of cases that does
// not look into the port.

#include "emu/support/files.hpp"
#include "harness/search/generator.hpp"
#include "harness/search/steering.hpp"
#include "harness/store/case_file.hpp"
#include "tests/subjects.hpp"

int main() {
  using namespace doppel;
  for (const Routine* routine : registered_suite().select({})) {
    if (routine->name == "inputs.huge") continue;
    Pair pair(linked_project().subject(*routine));
    Generator generator(pair, 7);
    Steering steering(pair, generator.random);
    std::string cases;
    generator.for_each_boundary([&](const Case& values) {
      cases += format_case(pair.schema, values);
      return std::optional<std::int64_t>(0);
    });
    Case values = pair.world.initial_case();
    for (std::int32_t turn = 0; turn < 4000; ++turn) {
      if (turn % 4 == 0) turn % 40 == 0 ? generator.fresh(values) : generator.next(values);
      if (turn % 40 == 1) steering.steer(values, Steering::Aim::original);
      if (turn % 4 > 1) generator.mutate(values);
      cases += format_case(pair.schema, values);
    }
    fmt::println("{} {}", routine->name, sha256(cases));
  }
}
