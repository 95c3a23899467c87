#include "harness/drive/property.hpp"

#include "doppel/internal/assertions.hpp"
#include "harness/cli/check_command.hpp"

namespace doppel::cli {
namespace {

class Property final : public CheckCommand {
 public:
  Property() { check_ = {.cases = usual_property_cases, .run_random = run_as_property}; }

  [[nodiscard]] About about() const override {
    return {"property", "Compare ports with their originals as RapidCheck properties",
            "property 'game.*' --cases 100000 --seed 7"};
  }
};

const Registered<Property> registered_property;

}  // namespace
}  // namespace doppel::cli
