#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace doppel {

class Schema;
struct Case;

/// A case's values by name, for `.adjust()` and `.differs()`. A wrong name or type throws Error.
class Inputs {
 public:
  Inputs(const Schema& schema, Case& values) : schema_(schema), values_(values) {}

  template <class T = std::int32_t>
  [[nodiscard]] T get(std::string_view name) const {
    T value;
    std::memcpy(&value, find(name, sizeof value), sizeof value);
    return value;
  }
  template <class T>
  void set(std::string_view name, T value) {
    std::memcpy(find(name, sizeof value), &value, sizeof value);
  }
  /// The content of the buffer or text that `pointer` points to. It may be resized.
  std::vector<std::uint8_t>& bytes(std::string_view pointer);
  [[nodiscard]] const std::vector<std::uint8_t>& bytes(std::string_view pointer) const;

 private:
  [[nodiscard]] std::uint8_t* find(std::string_view name, std::size_t size) const;

  const Schema& schema_;
  Case& values_;
};

}  // namespace doppel
