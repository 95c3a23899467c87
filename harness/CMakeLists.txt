# What instrumented port code calls. Whatever links a port needs it, with the harness or without.
add_library(doppel_probes STATIC probes/probes.cpp probes/gaps.cpp)
add_library(doppel::probes ALIAS doppel_probes)
set_target_properties(doppel_probes PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(doppel_probes PRIVATE ${PROJECT_SOURCE_DIR})
foreach(probe pc switch cmpf cmpd cmp1 cmp2 cmp4 cmp8 const_cmp1 const_cmp2 const_cmp4 const_cmp8)
  target_link_options(doppel_probes INTERFACE LINKER:--wrap=__sanitizer_cov_trace_${probe})
endforeach()
# Clang's sanitizer runtime refers to the probes weakly, which alone would not link them in.
target_link_options(doppel_probes INTERFACE LINKER:--undefined=__wrap___sanitizer_cov_trace_pc)

foreach(function strcmp strncmp strcasecmp strncasecmp strstr memcmp)
  target_link_options(doppel_probes INTERFACE LINKER:--wrap=${function})
endforeach()
# A library that is linked after this one calls them too.
target_link_options(doppel_probes INTERFACE LINKER:--undefined=__wrap_strcmp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
set(commands ${sources})
list(FILTER sources EXCLUDE REGEX "/harness/(cli|entry|probes)/")
list(FILTER commands INCLUDE REGEX "/harness/cli/")

add_library(doppel_harness STATIC ${sources})
doppel_group_sources(doppel_harness)
add_library(doppel::harness ALIAS doppel_harness)
target_include_directories(doppel_harness PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_definitions(doppel_harness PRIVATE DOPPEL_ADDR2LINE="${CMAKE_ADDR2LINE}")
target_link_libraries(doppel_harness PUBLIC doppel_emu doppel_probes
  $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
  PRIVATE $<BUILD_INTERFACE:rapidcheck>)

# Port code reports to the harness, which turns a report into a verdict and carries on.
foreach(check add_overflow sub_overflow mul_overflow negate_overflow divrem_overflow
              shift_out_of_bounds out_of_bounds type_mismatch_v1 vla_bound_not_positive
              float_cast_overflow load_invalid_value invalid_builtin nonnull_arg nonnull_return_v1
              pointer_overflow alignment_assumption function_type_mismatch)
  list(APPEND wrapped __ubsan_handle_${check}_abort)
endforeach()
list(APPEND wrapped __ubsan_handle_builtin_unreachable
     __ubsan_handle_missing_return _ZSt21__glibcxx_assert_failPKciS0_S0_ __assert_fail exit)
list(TRANSFORM wrapped PREPEND "LINKER:--wrap=")
target_link_options(doppel_harness INTERFACE ${wrapped} -fsanitize=undefined)

# The commands and main(). Each command registers itself, so all of them are linked.
add_library(doppel_commands STATIC ${commands})
doppel_group_sources(doppel_commands)
target_compile_definitions(doppel_commands PRIVATE DOPPEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(doppel_commands PUBLIC doppel_harness
                                      PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> doppel::libfuzzer)
add_library(doppel::commands ALIAS doppel_commands)

# LLVMFuzzerTestOneInput, for programs whose main() is a fuzzing engine's.
add_library(doppel_entry STATIC entry/libfuzzer.cpp)
target_link_libraries(doppel_entry PUBLIC doppel_harness)
add_library(doppel::entry ALIAS doppel_entry)
