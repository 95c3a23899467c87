#include "harness/invent/shadow.hpp"

namespace doppel::diff {

/// Numbers that are drawn as integers would all be denormal.
void Shadow::learn_real(const Tag& low, const Tag* high) {
  const auto teach = [this](const Tag& tag, Hint::Kind kind) {
    if (!tag.is(Tag::exact) || tag.base == 0 || tag.anchor) return;
    const Read& read = memory_.reads[tag.base - 1];
    Hint& hint = world_->inventor.hint_for(read.place, read.site, read.size);
    if (hint.kind > Hint::Kind::small || read.size != 4) return;
    hint = {kind};
    world_->inventor.share(read.place, read.site);
  };
  teach(low, high != nullptr ? Hint::Kind::double_low : Hint::Kind::single);
  if (high != nullptr) teach(*high, Hint::Kind::double_high);
}

void Shadow::push_real(const Tag& tag) {
  x87_sources_ = (x87_depth_++ > 0 ? x87_sources_ : 0) | tag.sources;
}

Shadow::Lanes Shadow::load_lanes(const emu::Step& step, const emu::Operand& operand) {
  if (operand.bank == emu::Operand::Bank::xmm) return sse_[operand.number];
  const emu::Access* access = access_of(step, false);
  if (operand.kind != emu::Operand::Kind::memory || access == nullptr || operand.size < 8)
    return {load(step, operand)};
  Lanes lanes;
  for (std::uint32_t lane = 0; lane < std::min(operand.size / 4U, 4U); ++lane)
    lanes[lane] =
        memory_.tag_at({access->range.begin + 4 * lane, access->range.begin + 4 * lane + 4});
  return lanes;
}

// The whole stack counts as one value, which is enough to find the inputs of a comparison.
void Shadow::follow_x87(const emu::Step& step, Operands& noted) {
  const emu::Instruction& instruction = *step.instruction;
  if (x87_depth_ <= 0 && instruction.loads_x87()) x87_sources_ = 0;
  x87_depth_ = std::max(x87_depth_ + instruction.x87_change(), 0);
  for (const emu::Operand& operand : instruction.operands) {
    if (operand.bank == emu::Operand::Bank::x87) continue;
    if (operand.written) {
      store(step, operand, {.sources = instruction.is(emu::Op::fnstcw) ? 0 : x87_sources_});
      continue;
    }
    const Lanes lanes = load_lanes(step, operand);
    x87_sources_ |= lanes[0].sources | lanes[1].sources;
    if (instruction.accesses_real()) learn_real(lanes[0], operand.size == 8 ? &lanes[1] : nullptr);
  }
  noted.sources = x87_sources_;
}

void Shadow::follow_sse(const emu::Step& step, Operands& noted) {
  using emu::Op;
  const emu::Instruction& instruction = *step.instruction;
  if (instruction.operands.empty()) return;
  const emu::Operand& target = instruction.operands[0];
  const emu::Operand& source = instruction.operands[instruction.operands.size() > 1 ? 1 : 0];
  Lanes result = source.read ? load_lanes(step, source) : Lanes{};

  const bool is_move =
      instruction.is(Op::movd, Op::movq, Op::movss, Op::movsd, Op::movaps, Op::movapd, Op::movups,
                     Op::movupd, Op::movdqa, Op::movdqu, Op::movlps, Op::movlpd);
  if (!is_move) {
    const Lanes held = target.read ? load_lanes(step, target) : Lanes{};
    const std::string_view name = instruction.mnemonic;
    const bool takes_reals = emu::group_of(instruction.op) == emu::OpGroup::sse_arithmetic &&
                             !name.starts_with("cvtsi") && !name.starts_with("cvtdq");
    const bool is_single = name.starts_with("cvt") ? name.contains("ss2") || name.contains("ps2")
                                                   : emu::is_single_precision(instruction.op);
    const bool is_scalar = name.ends_with("ss") || name.ends_with("sd") || name.contains("ss2") ||
                           name.contains("sd2");
    const std::uint32_t count = !takes_reals || !is_scalar ? 4 : is_single ? 1 : 2;
    for (const Lanes& lanes : {result, held}) {
      for (std::uint32_t lane = 0; lane < count; ++lane) {
        noted.sources |= lanes[lane].sources;
        if (takes_reals && (is_single || lane % 2 == 0))
          learn_real(lanes[lane], is_single ? nullptr : &lanes[lane + 1]);
      }
    }
    // Shuffles carry pointers and inputs about, and only their values show where those have gone.
    result.fill({.sources = noted.sources});
  }
  if (!target.written) return;
  if (target.bank == emu::Operand::Bank::xmm) {
    sse_[target.number] = result;
    return;
  }
  const emu::Access* access = access_of(step, true);
  store(step, target, result[0]);
  if (access == nullptr) return;
  for (std::uint32_t lane = 0; lane < std::min(target.size / 4U, 4U); ++lane) {
    const Address address = access->range.begin + 4 * lane;
    memory_.set_tag({address, address + 4}, result[lane]);
  }
}

}  // namespace doppel::diff
