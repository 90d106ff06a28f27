#include "stridecheck/impl/tensor/transformer.hpp"

#include <cmath>
#include <numbers>

#include "support.hpp"

namespace stridecheck::tensor {
namespace {

class Transformer : public OnEachDevice {
 protected:
  static Tensor matrix() { return from_list({{1, 4}, {2, -8}}).to(GetParam()); }
  static Tensor indices(std::int64_t first, std::int64_t second) {
    return from_list<std::int64_t>({first, second}).to(GetParam());
  }

  /// `into` must give what `made` holds.
  static void expect_both(const Values& expected, const Tensor& made,
                          const std::function<void(const Tensor&)>& into) {
    const Tensor out = zeros_like(made).flip(-1);
    into(out);
    for (const Tensor& result : {made, out})
      EXPECT_THAT(values(result), testing::Pointwise(testing::DoubleNear(1e-4), expected));
  }
};
SC_ON_EACH_DEVICE(Transformer);

TEST_P(Transformer, AttentionAveragesTheValuesInItsBand) {
  const Tensor v = matrix().view({1, 1, 2, 2});
  const Tensor q = zeros_like(v);
  const Tensor lse = zeros({1, 1, 2}, DType::f32, GetParam());
  const AttentionOptions causal{.causal = Causal::top_left};
  expect_both({1, 4, 1.5, -2}, attention(q, v, v, causal),
              [&](const Tensor& out) { attention_out(out, q, v, v, causal, lse); });
  EXPECT_THAT(values(lse), testing::Pointwise(testing::DoubleNear(1e-6), Values{0, std::numbers::ln2}));
  EXPECT_EQ(values(attention(q, v, v, {.mask = indices(0, 1).to(DType::boolean)})), (Values{2, -8, 2, -8}));
}

TEST_P(Transformer, RowOpsComeInTwoForms) {
  const Tensor x = matrix();
  const Tensor one = ones({1}, DType::f32, GetParam());
  expect_both({-4, 1, 8, 2}, rope(x, one - 1, one),
              [&](const Tensor& out) { rope_out(out, x, one - 1, one); });
  expect_both({1, 16, 4, 0}, glu(x, x, OpId::relu),
              [&](const Tensor& out) { glu_out(out, x, x, OpId::relu); });
  expect_both({-3.04859, -0.04859, -0.00005, -10.00005}, log_softmax(x),
              [&](const Tensor& out) { log_softmax_out(out, x); });
  const Tensor target = indices(0, -100);
  expect_both({3.04859, 0}, cross_entropy(x, target),
              [&](const Tensor& out) { cross_entropy_out(out, x, target); });
  const auto [normalised, total] = add_rms_norm(x, x, {}, 0, 1);
  EXPECT_EQ(values(total), (Values{2, 8, 4, -16}));
  expect_both({0.68599, 2.74398, 0.68599, -2.74398}, normalised,
              [&](const Tensor& out) { add_rms_norm_out(out, x, x, x, {}, 0, 1); });
  EXPECT_EQ(values(x), values(total));
}

TEST_P(Transformer, IndexingComesInTwoForms) {
  const Tensor x = matrix();
  const Tensor twice = indices(1, 1);
  expect_both({2, -8, 2, -8}, gather(x, twice), [&](const Tensor& out) { gather_out(out, x, twice); });
  expect_both({0, 5, 0, -6}, scatter_add(zeros_like(x), twice, x, 1),
              [&](const Tensor& out) { scatter_add_out(out, twice, x, 1); });
  const std::pair largest = topk(x);
  EXPECT_EQ(values(largest.second), (Values{1, 0}));
  expect_both({4, 2}, largest.first, [&](const Tensor& out) { topk_out(out, largest.second, x); });
}

TEST_P(Transformer, AQuantizedProductIsThatOfItsFactors) {
  const std::pair a = quantize(matrix(), DType::e4m3);
  EXPECT_EQ(values(a.first), (Values{112, 448, 112, -448}));
  expect_both({112, 448, 112, -448}, a.first,
              [&](const Tensor& out) { quantize_out(out, a.second, matrix()); });
  const Tensor b = a.first.transpose();
  const Tensor b_scale = a.second.transpose();
  expect_both({17, -30, -30, 68}, scaled_matmul(a.first, b, a.second, b_scale, {}, DType::bf16),
              [&](const Tensor& out) { scaled_matmul_out(out, a.first, b, a.second, b_scale); });
}

TEST_P(Transformer, AnIndexOutOfRangeWritesNothing) {
  const Tensor out = zeros_like(matrix());
  const Tensor bad = indices(2, -1);
  for (const auto write : {gather_out, +[](const Tensor& to, const Tensor& x, const Tensor& index, int) {
                             scatter_add_out(to, index, x);
                           }}) {
    // A GPU cannot say so without a wait.
    if (GetParam() == Device::cuda || GetParam() == Device::cuda_sim) {
      write(out, matrix(), bad, 0);
    } else {
      EXPECT_THAT(
          [&] { write(out, matrix(), indices(0, 2), 0); },
          testing::ThrowsMessage<InputError>(testing::HasSubstr("index[1] is 2, but must be 0 to 1")));
    }
    EXPECT_EQ(values(out), Values(4, 0));
  }
}

}  // namespace
}  // namespace stridecheck::tensor
