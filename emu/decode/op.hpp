#pragma once

#include <cstdint>
#include <string_view>

namespace doppel::emu {

// The names are mnemonics, with `_` after a C++ keyword. One name stands for a whole family where
// the members differ only in a condition (`jcc`, `cmpps`) or a size (`movs`, `pushf`).
// clang-format off
#define DOPPEL_INTEGER_OPS \
  mov, movzx, movsx, movbe, lea, xchg, bswap, xlatb, cbw, cwde, cwd, cdq, push, pop, pusha, popa, \
  pushf, popf, lahf, sahf, enter, leave, add, adc, sub, sbb, cmp, inc, dec, neg, mul, imul, div, \
  idiv, xadd, cmpxchg, cmpxchg8b, and_, or_, xor_, not_, test, shl, shr, sar, rol, ror, rcl, rcr, \
  shld, shrd, bt, btc, btr, bts, bsf, bsr, popcnt, lzcnt, tzcnt, daa, das, aaa, aas, aam, aad, \
  salc, setcc, cmovcc, clc, stc, cmc, cld, std, movs, stos, lods, scas, cmps, jcc, jecxz, loop, \
  jmp, call, ret, int_, int3, ud2, nop, pause, prefetch, lfence, mfence, sfence, \
  movnti
#define DOPPEL_X87_OPS \
  fld, fild, fbld, fld1, fldz, fldpi, fldl2e, fldl2t, fldlg2, fldln2, fst, fstp, fist, fistp, \
  fisttp, fbstp, fxch, fcmovcc, fadd, faddp, fiadd, fsub, fsubp, fisub, fsubr, fsubrp, fisubr, \
  fmul, fmulp, fimul, fdiv, fdivp, fidiv, fdivr, fdivrp, fidivr, fabs, fchs, fsqrt, frndint, \
  fscale, fxtract, fprem, fprem1, fsin, fcos, fsincos, fptan, fpatan, f2xm1, fyl2x, fyl2xp1, fcom, \
  fcomp, fcompp, fucom, fucomp, fucompp, ficom, ficomp, ftst, fcomi, fcomip, fucomi, fucomip, \
  fxam, ffree, ffreep, fincstp, fdecstp, fnop, wait, fninit, fnclex, fldcw, fnstcw, fnstsw, \
  fldenv, fnstenv, frstor, fnsave
#define DOPPEL_PACKED_INTEGER_OPS \
  emms, movd, movq, movdqa, movdqu, lddqu, movntq, movntdq, movntdqa, movq2dq, movdq2q, paddb, \
  paddw, paddd, paddq, paddsb, paddsw, paddusb, paddusw, psubb, psubw, psubd, psubq, psubsb, \
  psubsw, psubusb, psubusw, pmullw, pmulhw, pmulhuw, pmulhrsw, pmulld, pmuldq, pmuludq, pmaddwd, \
  pmaddubsw, pavgb, pavgw, psadbw, pminub, pminuw, pminud, pminsb, pminsw, pminsd, pmaxub, pmaxuw, \
  pmaxud, pmaxsb, pmaxsw, pmaxsd, pabsb, pabsw, pabsd, psignb, psignw, psignd, phaddw, phaddd, \
  phaddsw, phsubw, phsubd, phsubsw, pand, pandn, por, pxor, ptest, pcmpeqb, pcmpeqw, pcmpeqd, \
  pcmpeqq, pcmpgtb, pcmpgtw, pcmpgtd, pcmpgtq, psllw, pslld, psllq, pslldq, psrlw, psrld, psrlq, \
  psrldq, psraw, psrad, packsswb, packssdw, packuswb, packusdw, punpcklbw, punpcklwd, punpckldq, \
  punpcklqdq, punpckhbw, punpckhwd, punpckhdq, punpckhqdq, pshufb, pshufw, pshufd, pshuflw, \
  pshufhw, palignr, pblendw, pblendvb, pextrb, pextrw, pextrd, pinsrb, pinsrw, pinsrd, pmovmskb, \
  pmovsxbw, pmovsxbd, pmovsxbq, pmovsxwd, pmovsxwq, pmovsxdq, pmovzxbw, pmovzxbd, pmovzxbq, \
  pmovzxwd, pmovzxwq, pmovzxdq
#define DOPPEL_SSE_MOVE_OPS \
  ldmxcsr, stmxcsr, movss, movsd, movaps, movapd, movups, movupd, movlps, movlpd, movhps, movhpd, \
  movlhps, movhlps, movntps, movntpd, movddup, movsldup, movshdup, movmskps, movmskpd, shufps, \
  shufpd, unpcklps, unpcklpd, unpckhps, unpckhpd, blendps, blendpd, blendvps, blendvpd, insertps, \
  extractps, andps, andpd, andnps, andnpd, orps, orpd, xorps, xorpd
#define DOPPEL_SSE_ARITHMETIC_OPS \
  addss, addsd, addps, addpd, subss, subsd, subps, subpd, mulss, mulsd, mulps, mulpd, divss, \
  divsd, divps, divpd, sqrtss, sqrtsd, sqrtps, sqrtpd, minss, minsd, minps, minpd, maxss, maxsd, \
  maxps, maxpd, addsubps, addsubpd, haddps, haddpd, hsubps, hsubpd, roundss, roundsd, \
  roundps, roundpd, cmpss, cmpsd, cmpps, cmppd, comiss, comisd, ucomiss, ucomisd, cvtsi2ss, \
  cvtsi2sd, cvtss2si, cvtsd2si, cvttss2si, cvttsd2si, cvtss2sd, cvtsd2ss, cvtps2pd, cvtpd2ps, \
  cvtdq2ps, cvtdq2pd, cvtps2dq, cvtpd2dq, cvttps2dq, cvttpd2dq, cvtpi2ps, cvtpi2pd, cvtps2pi, \
  cvtpd2pi, cvttps2pi, cvttpd2pi
// clang-format on

/// What an instruction does. These are the operations that doppel knows: any other is `unknown`,
/// and is neither run nor reasoned about.
enum class Op : std::uint16_t {
  DOPPEL_INTEGER_OPS,
  DOPPEL_X87_OPS,
  DOPPEL_PACKED_INTEGER_OPS,
  DOPPEL_SSE_MOVE_OPS,
  DOPPEL_SSE_ARITHMETIC_OPS,
  unknown
};

/// The lists above.
enum class OpGroup : std::uint8_t { integer, x87, packed_integer, sse_move, sse_arithmetic, none };

OpGroup group_of(Op op);
std::string_view name_of(Op op);
/// Whether an SSE operation is one for floats, and not for doubles or integers.
bool is_single_precision(Op op);
/// The operation with this name, or `unknown`.
Op op_named(std::string_view name);

}  // namespace doppel::emu
