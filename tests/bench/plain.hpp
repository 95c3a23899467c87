#pragma once

#include <unicorn/unicorn.h>

#include <vector>

#include "harness/judge/pair.hpp"
#include "harness/side/runner.hpp"

namespace doppel::bench {

/// The baseline: a harness as Unicorn's tutorial leads one to write it. One engine is reused. For
/// each case it writes the objects with uc_mem_write, runs uc_emu_start with `until` and `count`
/// under a block hook, and reads the objects back with uc_mem_read.
///
/// The pair supplies the cases' layout, the stubs' answers and the port, so that both harnesses
/// make the same comparison.
class PlainHarness {
 public:
  explicit PlainHarness(Pair& pair);
  PlainHarness(const PlainHarness&) = delete;
  PlainHarness& operator=(const PlainHarness&) = delete;
  ~PlainHarness() {
    uc_context_free(clean_);
    uc_close(engine_);
  }

  Verdict run(const Case& values);

  std::uint8_t* counters;  ///< Of blocks; Edges::counter_count of them.

 private:
  static void on_stop(uc_engine* engine, std::uint64_t address, std::uint32_t size, void* self);
  void answer_stub(std::uint32_t callee);
  void answer_import(const emu::RuntimeFunction& function);
  void return_from_call(std::uint32_t popped) const;
  [[nodiscard]] std::uint32_t get(const Location& location) const;
  void put(const Location& location, std::uint32_t word) const;
  bool memory_agrees(const emu::Changes& by_port);

  Pair& pair_;
  World& world_;
  Marshaller marshaller_;
  CallLog calls_;
  CallTargets targets_;
  uc_engine* engine_ = nullptr;
  uc_context* clean_ = nullptr;
  Address exit_;
  std::vector<std::uint8_t> own_counters_, log_, result_, read_back_;
  emu::Changes undone_;
  Outcome port_;
};

}  // namespace doppel::bench
