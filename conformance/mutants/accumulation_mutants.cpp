// Faults in reductions, softmax, norms and products.
#include "stridecheck/conformance/mutants/mutants.hpp"
#include "stridecheck/conformance/mutants/plain_kernels.hpp"

namespace stridecheck::mutants {
namespace {

using conformance::FaultClass;

void drops_a_term(Tampered& t) {
  run_plainly(t.call, {.order = Order::pairwise, .drops_a_term_from = 65'536});
}

void f16_accumulator(Tampered& t) {
  run_plainly(t.call, {.order = Order::lanes, .f16_accumulator_from = 1024});
}

void tf32_for_single_products(Tampered& t) { run_plainly(t.call, {.tf32 = t.call.out.rank() == 2}); }

void one_pass_variance(Tampered& t) {
  run_plainly(t.call, {.order = Order::pairwise, .one_pass_variance = true});
}

void one_pass_if_channels_last(Tampered& t) {
  run_plainly(t.call, {.order = Order::pairwise,
                       .one_pass_variance = t.in[0].rank() == 4 && t.in[0].strides[1] == 1});
}

void softmax_without_maximum(Tampered& t) { run_plainly(t.call, {.softmax_without_maximum = true}); }

void online_without_guard(Tampered& t) {
  run_plainly(t.call, {.running = true, .online_without_guard = true});
}

void beta_0_reads_out(Tampered& t) {
  if (t.call.attributes.beta.real() == 0 && t.call.attributes.alpha.real() != 1) {
    t.call.attributes.beta = 1e-30;
  }
  t.run();
}

void no_depth_leaves_out(Tampered& t) {
  if (t.in[0].shape.back() > 0) t.run();
}

constexpr std::array accumulation_table{
    Mutant{"sum_drops_a_term", FaultClass::accumulator, OpId::sum, DType::f32, drops_a_term},
    Mutant{"mean_drops_a_term", FaultClass::accumulator, OpId::mean, DType::f32, drops_a_term},
    Mutant{"matmul_drops_a_term", FaultClass::accumulator, OpId::matmul, DType::f32, drops_a_term},
    Mutant{"linear_drops_a_term", FaultClass::accumulator, OpId::linear, DType::bf16, drops_a_term},
    Mutant{"sum_in_f16", FaultClass::accumulator, OpId::sum, DType::f16, f16_accumulator},
    Mutant{"matmul_in_f16", FaultClass::accumulator, OpId::matmul, DType::f16, f16_accumulator},
    Mutant{"rms_norm_in_f16", FaultClass::accumulator, OpId::rms_norm, DType::f16, f16_accumulator},
    Mutant{"matmul_in_tf32", FaultClass::accumulator, OpId::matmul, DType::f32, tf32_for_single_products},
    Mutant{"var_in_one_pass", FaultClass::cancellation, OpId::var, DType::f32, one_pass_variance},
    Mutant{"std_in_one_pass", FaultClass::cancellation, OpId::std, DType::f64, one_pass_variance},
    Mutant{"layer_norm_in_one_pass", FaultClass::cancellation, OpId::layer_norm, DType::f16,
           one_pass_variance},
    Mutant{"group_norm_in_one_pass", FaultClass::cancellation, OpId::group_norm, DType::f32,
           one_pass_if_channels_last},
    Mutant{"softmax_without_maximum", FaultClass::range, OpId::softmax, DType::f32, softmax_without_maximum},
    Mutant{"online_softmax_without_guard", FaultClass::non_finite, OpId::softmax, DType::f32,
           online_without_guard},
    Mutant{"beta_0_reads_out", FaultClass::scalar, OpId::matmul, DType::f64, beta_0_reads_out},
    Mutant{"no_depth_leaves_out", FaultClass::empty, OpId::matmul, DType::i32, no_depth_leaves_out},
};

}  // namespace

std::span<const Mutant> accumulation_mutants() { return accumulation_table; }

}  // namespace stridecheck::mutants
