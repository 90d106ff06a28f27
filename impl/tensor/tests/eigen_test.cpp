#include "stridecheck/impl/tensor/eigen.hpp"

#include "support.hpp"

namespace stridecheck::tensor {
namespace {

TEST(Tensor, IsSeenByEigenWithoutACopy) {
  const Tensor x = arange(6, DType::f32).view({2, 3});
  EigenMap<float> map = as_eigen<float>(x.transpose().flip(0));
  map(0, 1) = 50;
  EXPECT_EQ(x.get({1, 2}), 50);
  EXPECT_EQ((map.transpose() * map)(0, 1), 104);
  EXPECT_EQ(to_eigen<double>(x[0].expand({2, 3})).sum(), 6);
  EXPECT_THAT([&] { as_eigen<double>(x); }, refuses("needs f64 on cpu"));
}

TEST(Tensor, BorrowsFromEigenWhatLastsAndCopiesTheRest) {
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(2, 3);
  from_eigen(matrix.row(1)) += 1;
  from_eigen(matrix.block(0, 1, 2, 2).transpose())[1] += 5;
  EXPECT_EQ(values(from_eigen(matrix)), (Values{0, 0, 5, 1, 1, 6}));
  EXPECT_EQ(values(from_eigen(2 * matrix.col(2))), (Values{10, 12}));
  EXPECT_EQ(values(from_eigen(Eigen::MatrixXd(matrix))), values(from_eigen(matrix)));
  EXPECT_NE(from_eigen(std::as_const(matrix)).data(), matrix.data());
}

}  // namespace
}  // namespace stridecheck::tensor
