#include "harness/fuzz/target.hpp"

#include <algorithm>

#include "emu/support/files.hpp"
#include "harness/fuzz/libfuzzer.hpp"
#include "harness/probes/probes.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace doppel {
namespace {

constexpr int keep_out_of_corpus = -1;
/// Steering traces both sides, which is slow, so it gets one part of the time in this many.
constexpr int steering_share = 16;
/// Below these, a comparison costs less than libFuzzer's bookkeeping for it.
constexpr std::int64_t cheap_blocks = 32;
constexpr std::size_t cheap_bytes = 1024;
constexpr int neighbours_a_mutant = 5;

FuzzTarget* target = nullptr;

}  // namespace

FuzzTarget::FuzzTarget(Pair& pair, std::uint64_t seed)
    : pair_(pair),
      generator_(pair, seed),
      steering_(pair, generator_.random),
      values_(pair.schema.simplest()),
      input_(pair.schema.encode(values_)) {
  pair.emulated().machine().counters = original_counters().data();
  probes.counters = port_edge_counters().data();
  custom_mutator = mutate_input;
  send_compares_to_libfuzzer();
  target = this;
}

std::size_t FuzzTarget::longest_input(const Schema& schema) {
  // libFuzzer holds its whole corpus in memory.
  std::size_t most = schema.size + (std::size_t{256} << 10);
  std::size_t stretched = schema.longest_encoding() + sizeof(Patch) * (Schema::patch_limit + 1);
  for (const Buffer& buffer : schema.buffers) {
    most += std::size_t{buffer.shortest} * buffer.element_size;
    stretched += std::size_t{buffer.capacity - buffer.longest} * buffer.element_size;
  }
  return std::min(stretched, most);
}

/// Decodes `input`, and returns true, unless it is the one that is held already.
bool FuzzTarget::hold(std::span<const std::uint8_t> input) {
  if (as_text(input) == as_text(input_)) return false;
  input_.assign(input.begin(), input.end());
  pair_.schema.decode(input, values_);
  return true;
}

int FuzzTarget::test_one_input(const std::uint8_t* data, std::size_t size) noexcept {
  try {
    target->hold({data, size});
    target->before_run({data, size});
    const Judgement judgement = target->pair_.judge(target->values_);
    target->last_cost_ = judgement.cost;
    const bool both_finished =
        judgement.agrees() ||
        (judgement.mismatch && judgement.mismatch->port.ending == Outcome::Ending::finished);
    target->after_run(target->values_, judgement);
    return both_finished ? 0 : keep_out_of_corpus;
  } catch (const std::exception& error) {
    target->give_up(error.what());
  }
  std::abort();
}

std::size_t FuzzTarget::mutate_input(std::uint8_t* data, std::size_t size,
                                     std::size_t most) noexcept {
  try {
    return target->mutate(data, size, most);
  } catch (const std::exception& error) {
    target->give_up(error.what());
  }
  std::abort();
}

std::size_t FuzzTarget::mutate(std::uint8_t* data, std::size_t size, std::size_t most) {
  const auto hand_over = [&](const std::vector<std::uint8_t>& input) {
    const std::size_t count = std::min(input.size(), most);
    std::copy_n(input.begin(), count, data);
    return count;
  };
  if (has_proposals()) {
    size = hand_over(proposals_.back());
    proposals_.pop_back();
    return size;
  }
  // libFuzzer passes in either the last mutant or a member of its corpus.
  if (hold({data, size}) && corpus_.insert(std::hash<std::string_view>{}(as_text(input_))).second) {
    kept(values_);
  }

  if (may_run_unseen_ && values_.is_only_bytes() && pair_.judge.most_allocations() == 0 &&
      values_.bytes.size() <= cheap_bytes)
    run_neighbours();

  const std::uint64_t choice = generator_.random.below(256);
  // These use the operands of the port's comparisons, and splice inputs.
  if (choice >= 192)
    return LLVMFuzzerMutate(data, size,
                            std::min(most, std::max(size, pair_.schema.longest_encoding())));
  if (choice < 2) {
    generator_.fresh(values_);
  } else if (choice < 24) {
    generator_.next(values_, last_cost_);
  } else if (choice >= 28 || !steer()) {
    generator_.mutate(values_);
  }
  if (values_.is_only_bytes()) {
    input_ = values_.bytes;
  } else {
    input_ = pair_.schema.encode(values_);
  }
  return hand_over(input_);
}

/// Compares a few more mutants directly. libFuzzer hears of those that take a new edge of the
/// original.
void FuzzTarget::run_neighbours() {
  neighbour_.bytes = values_.bytes;
  for (int count = 0; count < neighbours_a_mutant && last_cost_ <= cheap_blocks; ++count) {
    generator_.mutate(neighbour_);
    before_run(neighbour_.bytes);
    const Judgement judgement = pair_.judge(neighbour_);
    last_cost_ = judgement.cost;
    if (judgement.covers_more) propose(neighbour_);
    after_run(neighbour_, judgement);
    if (!judgement.agrees()) return;
  }
}

bool FuzzTarget::steer() {
  const Clock::time_point start = Clock::now();
  if (start < next_steering_) return false;
  if (const std::size_t edges = pair_.emulated().machine().edges.accepted().size();
      edges != edges_at_survey_) {
    edges_at_survey_ = edges;
    open_branches_ = pair_.coverage().open_branches();
  }
  const bool at_port = generator_.random.one_in(open_branches_.empty() ? 3 : 8);
  const bool changed = steering_.steer(
      values_, at_port ? Steering::Aim::port : Steering::Aim::original, open_branches_);
  next_steering_ = start + (Clock::now() - start) * steering_share;
  return changed;
}

}  // namespace doppel
