// Defines the two functions that Highway's dynamic dispatch needs from its library. We use only
// Highway's headers, because loading its library calibrates a timer, which takes longer than
// converting a small model.
#include <hwy/targets.h>

#if HWY_ARCH_X86
#define _Bool bool  // NOLINT: the header is written for C.
#include <sys/platform/x86.h>
#endif

namespace hwy {

// The C library knows what both the processor and the kernel support, and heeds GLIBC_TUNABLES.
int64_t SupportedTargets() {
  int64_t targets = HWY_ENABLED_BASELINE;
#if HWY_ARCH_X86
  if (!CPU_FEATURE_ACTIVE(SSSE3)) return targets;
  targets |= HWY_SSSE3;
  if (!(CPU_FEATURE_ACTIVE(SSE4_1) && CPU_FEATURE_ACTIVE(SSE4_2) && CPU_FEATURE_ACTIVE(PCLMULQDQ) &&
        CPU_FEATURE_ACTIVE(AES))) {
    return targets;
  }
  targets |= HWY_SSE4;
  if (!(CPU_FEATURE_ACTIVE(AVX) && CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1) &&
        CPU_FEATURE_ACTIVE(BMI2) && CPU_FEATURE_ACTIVE(FMA) && CPU_FEATURE_ACTIVE(F16C))) {
    return targets;
  }
  targets |= HWY_AVX2;
  if (CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512VL) && CPU_FEATURE_ACTIVE(AVX512DQ) &&
      CPU_FEATURE_ACTIVE(AVX512BW)) {
    targets |= HWY_AVX3;
  }
#endif
  return targets;
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy
