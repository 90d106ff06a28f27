#include "stridecheck/conformance/judge/judge.hpp"

#include <gmock/gmock.h>

#include "stridecheck/conformance/judge/feasibility.hpp"
#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/reference/reference.hpp"
#include "support.hpp"

namespace stridecheck::conformance {
namespace {

using testing::HasSubstr;
using Kernel = std::function<void(const Call&)>;

class LambdaBackend : public HostBackend {
 public:
  LambdaBackend(Kernel kernel, std::uint32_t flags) : kernel_(std::move(kernel)), flags_(flags) {}
  std::string description() const override { return ""; }
  std::uint32_t flags() const override { return flags_; }
  bool supports(const Op& /*op*/, DType /*dtype*/) const override { return true; }
  void run(const Call& call, int /*threads*/) override { kernel_(call); }

 private:
  Kernel kernel_;
  std::uint32_t flags_;
};

Outcome outcome(std::string_view line, const Kernel& kernel, std::uint32_t flags = 0) {
  ScMessage why;
  const ScBackend* abi = export_backend([&] { return std::make_unique<LambdaBackend>(kernel, flags); }, &why);
  return judge(Backend("test", *abi), parse_case(line).steps);
}

float* floats(const View& view) { return static_cast<float*>(view.data); }

TEST(Judge, FindsOneUlpInOneElement) {
  const Outcome found = outcome("add f32 a=[161,163] b=[161,163]", [](const Call& call) {
    reference::run(call);
    float& element = floats(call.out)[100 * 163 + 7];
    element = std::nextafter(element, INFINITY);
  });
  EXPECT_EQ(found.verdict, Verdict::wrong);
  EXPECT_THAT(found.detail, HasSubstr("out[100,7] = "));
  EXPECT_THAT(found.detail, HasSubstr("1 of 26243 elements differ"));
}

TEST(Judge, SeesAnOutputThatWasNotWritten) {
  for (const DType dtype : all_dtypes) {
    const Outcome found = outcome(fmt::format("fill {} out=[4] value=0", name_of(dtype)), [](const Call&) {});
    EXPECT_EQ(found.verdict, Verdict::wrong);
    EXPECT_THAT(found.detail, HasSubstr("as before the call"));
  }
}

TEST(Judge, SeesACopyFromOneGapToAnother) {
  const Outcome found = outcome("copy f32 x=[3,5]:[8,1] out=[3,5]:[8,1]", [](const Call& call) {
    std::copy_n(floats(call.inputs[0]), 21, floats(call.out));
  });
  EXPECT_EQ(found.verdict, Verdict::memory);
  EXPECT_THAT(found.detail, HasSubstr("wrote to a gap in out, 20 bytes"));
}

TEST(Judge, NamesAnInputElementThatChanged) {
  const Outcome found = outcome("add f32 a=[3,5] b=[3,5]:[1,3]", [](const Call& call) {
    reference::run(call);
    floats(call.inputs[1])[7] = 0;
  });
  EXPECT_EQ(found.verdict, Verdict::memory);
  EXPECT_EQ(found.detail, "wrote to b[1,2]");
}

TEST(Judge, WantsMovedDataBitForBit) {
  const auto through_arithmetic = [](const Call& call) {
    for (Index i = 0; i < call.out.count(); ++i) floats(call.out)[i] = floats(call.inputs[0])[i] + 0.0F;
  };
  EXPECT_EQ(outcome("copy f32 x=[64]", through_arithmetic).verdict, Verdict::pass);
  EXPECT_EQ(outcome("copy f32 x=[64] data=special", through_arithmetic).verdict, Verdict::wrong);
}

TEST(Judge, PassesAnImpreciseShortcutOnceItIsDeclared) {
  const auto by_reciprocal = [](const Call& call) {
    for (Index i = 0; i < call.out.count(); ++i) floats(call.out)[i] = floats(call.inputs[0])[i] * (1 / 3.0F);
  };
  const char* line = "div_scalar f32 x=[99] value=3";
  EXPECT_EQ(outcome(line, by_reciprocal).verdict, Verdict::imprecise);
  EXPECT_EQ(outcome(line, by_reciprocal, SC_APPROXIMATE_DIVISION).verdict, Verdict::pass);
}

TEST(Judge, AsksForPartialOverlapAndTrapsOnlyWhenDeclared) {
  for (const char* line : {"neg f32 x=[8]@m out=[8]+1@m", "div i32 a=[32] b=[32] data=traps"}) {
    EXPECT_EQ(outcome(line, reference::run).verdict, Verdict::unsupported) << line;
    EXPECT_EQ(outcome(line, reference::run, SC_ANY_OVERLAP | SC_CANONICAL).verdict, Verdict::pass) << line;
  }
  for (const char* line :
       {"neg f32 x=[8] out=x", "neg f32 x=[8]:[2]@m out=[8]:[2]+1@m", "div i8 a=[999] b=[999]"}) {
    EXPECT_EQ(outcome(line, reference::run).verdict, Verdict::pass) << line;
  }
}

TEST(Judge, DoesNotCountACaseThatZerosWouldPass) {
  EXPECT_FALSE(outcome("cast f32 x=[1] to=i8 data=offset", reference::run).informative);
  EXPECT_TRUE(outcome("cast f32 x=[1] to=i8 data=ramp", reference::run).informative);
}

TEST(Judge, SaysWhichCallOfASequenceFailed) {
  int calls = 0;
  const Outcome found =
      outcome("neg f32 x=[4]@a out=[4]@b; neg f32 x=[4]@a out=[4]@b seed=1", [&](const Call& call) {
        if (++calls == 1) reference::run(call);
      });
  EXPECT_THAT(found.detail, testing::StartsWith("call 2: out[0]"));
}

TEST(Placement, PutsTheLowestAddressAtTheOffset) {
  outcome("neg f32 x=[13]+3 out=[13]:[-2]+1", [](const Call& call) {
    EXPECT_EQ(reinterpret_cast<std::intptr_t>(call.inputs[0].data) % 64, 3 * 4);
    EXPECT_EQ(reinterpret_cast<std::intptr_t>(floats(call.out) - 24) % 64, 1 * 4);
  });
}

TEST(Placement, BacksOnlyThePagesOfAHugeStride) {
  const CaseLine line = parse_case("neg f64 x=[5,6]:[4294967296,1]");
  EXPECT_LT(require_feasible(line), 1 << 20);
  EXPECT_EQ(outcome(line.text, reference::run).verdict, Verdict::pass);
}

TEST(Feasibility, RefusesWhatCannotFit) {
  for (const char* line :
       {"neg f32 x=[1000000,100000]", "neg f32 x=[100000000000000000]", "sum f32 x=[60000000000]:[0]"}) {
    EXPECT_THAT([&] { require_feasible(parse_case(line)); },
                testing::ThrowsMessage<InputError>(
                    testing::AllOf(HasSubstr(" shape ["), HasSubstr("exceeds memory"))));
  }
}

}  // namespace
}  // namespace stridecheck::conformance
