#pragma once

#include <map>

#include "harness/model/outcome.hpp"
#include "harness/side/pointee_log.hpp"
#include "harness/store/recording.hpp"

namespace doppel {

/// Plays a recording back. On a case that it does not hold, the ending is `unknown`.
class RecordedSide final : public Side {
 public:
  RecordedSide(World& world, PointeeLog& pointees, Recording played);

  void run(const Case& values, Outcome& outcome) override;
  [[nodiscard]] std::set<std::string> models_used() const override { return recording.models; }

  const Recording recording;

 private:
  World& world_;
  PointeeLog& pointees_;
  std::map<std::vector<std::uint8_t>, const Recording::Entry*> by_encoding_;
};

}  // namespace doppel
