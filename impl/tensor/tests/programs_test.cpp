// Random programs, against the model. After every step each live tensor must equal its model, and a step
// must be refused by both or by neither.
#include "model.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"
#include "support.hpp"

namespace stridecheck::tensor {
namespace {

using conformance::Random;

/// PyTorch's table, in the order of DType.
constexpr std::array<std::string_view, 8> promotions{
    "f16  f32  f32  f64  f16  f16  f16  f16 ", "f32  bf16 f32  f64  bf16 bf16 bf16 bf16",
    "f32  f32  f32  f64  f32  f32  f32  f32 ", "f64  f64  f64  f64  f64  f64  f64  f64 ",
    "f16  bf16 f32  f64  i8   i16  i32  i64 ", "f16  bf16 f32  f64  i16  i16  i32  i64 ",
    "f16  bf16 f32  f64  i32  i32  i32  i64 ", "f16  bf16 f32  f64  i64  i64  i64  i64 "};

DType common_dtype(const Model& a, const Model& b) {
  if (a.shape.empty() != b.shape.empty() && is_float(a.dtype) == is_float(b.dtype)) {
    return a.shape.empty() ? b.dtype : a.dtype;
  }
  const std::string_view name =
      promotions[static_cast<int>(a.dtype)].substr(5 * static_cast<std::size_t>(b.dtype), 4);
  return dtype_named(name.substr(0, name.find(' ')));
}

struct Pair {
  Tensor tensor;
  Model model;
};

class Program {
 public:
  Program(std::uint64_t seed, Device home) : random_(seed), home_(home) {}

  void step() {
    if (live_.size() < 2 || random_.one_in(12)) {
      make();
    } else {
      const Pair x = any();
      (this->*random_.pick({&Program::slice, &Program::slice, &Program::rearrange, &Program::reshape,
                            &Program::expand, &Program::copy, &Program::write, &Program::in_place,
                            &Program::in_place, &Program::in_place, &Program::combine,
                            &Program::accumulate}))(x);
    }
    while (live_.size() > 6) live_.erase(live_.begin() + random_.below(6));
    for (const auto& [tensor, model] : live_) {
      ASSERT_EQ(tensor.dtype(), model.dtype);
      ASSERT_EQ(tensor.shape(), model.shape);
      std::vector<std::byte> expected = model.gathered();
      const Tensor wanted = borrow(expected.data(), model.dtype, model.shape);
      if (is_float(model.dtype)) {
        ASSERT_THAT(values(tensor), testing::Pointwise(testing::NanSensitiveDoubleNear(0), values(wanted)));
      } else {
        ASSERT_EQ(tensor.to(Device::cpu).to_vector<Index>(), wanted.to_vector<Index>());
      }
    }
  }

  int refused = 0;
  int aliased_writes = 0;

 private:
  const Pair& any() { return live_[random_.below(std::ssize(live_))]; }

  /// Most often one that fits: another view of the same elements.
  Pair partner(const Pair& x) {
    if (x.model.shape.empty() || random_.one_in(3)) return any();
    const int axis = random_.below(x.model.shape.size());
    return {x.tensor.flip(axis), x.model.viewed(x.model.shape, [&](Dims index) {
              index[axis] = x.model.shape[axis] - 1 - index[axis];
              return index;
            })};
  }

  void both(const std::function<Tensor()>& real, const std::function<Model()>& modelled) {
    std::optional<Model> model;
    try {
      model = modelled();
    } catch (const InputError& error) {
      ++refused;
      EXPECT_THROW(real(), InputError) << error.what();
      return;
    }
    live_.push_back({real(), *model});
    if (volume(model->shape) > 400) live_.pop_back();
  }

  static void require_one_device(const Pair& a, const Pair& b) {
    if (a.tensor.device() != b.tensor.device()) refuse("two devices");
  }

  void make() {
    Dims shape;
    for (int rank = random_.below(4); rank > 0; --rank) {
      shape.push_back(random_.pick({0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 5}));
    }
    const Model model = Model::fresh(DType::i64, shape);
    std::vector<Index> numbers;
    for (reference::Bits& bits : *model.store) {
      bits = static_cast<reference::Bits>(numbers.emplace_back(random_.between(-9, 9)));
    }
    const DType dtype = all_dtypes[random_.below(8)];
    live_.push_back({from_vector(numbers, shape).to(home_).to(dtype), model.as(dtype)});
  }

  void slice(const Pair& x) {
    if (x.model.shape.empty()) return;
    const int axis = random_.below(x.model.shape.size());
    const Index extent = x.model.shape[axis];
    const auto step = random_.pick<Index>({1, 1, 2, -1, -2});
    const Index start = random_.between(0, extent) / 2;
    const Index first = step > 0 ? start : extent - 1 - start;
    Dims shape = x.model.shape;
    shape[axis] = divide_up(extent - start, std::abs(step));
    live_.push_back({x.tensor.slice(axis, step > 0 ? start : -1 - start, {}, step),
                     x.model.viewed(shape, [&](Dims index) {
                       index[axis] = first + index[axis] * step;
                       return index;
                     })});
  }

  void rearrange(const Pair& x) {
    Dims order = memory_order(row_major_strides(x.model.shape));
    random_.shuffle(order);
    Dims shape;
    for (const Index axis : order) shape.push_back(x.model.shape[static_cast<int>(axis)]);
    live_.push_back({x.tensor.permute(order), x.model.viewed(shape, [&](const Dims& index) {
                       Dims source = index;
                       for (int axis = 0; axis < order.size(); ++axis) {
                         source[static_cast<int>(order[axis])] = index[axis];
                       }
                       return source;
                     })});
  }

  void reshape(const Pair& x) {
    Model reshaped = x.model;
    reshaped.shape = conformance::shapes::refactored(x.model.shape, random_);
    if (reshaped.shape.size() > 4) return;
    const bool may_copy = random_.one_in(2);
    both([&] { return may_copy ? x.tensor.reshape(reshaped.shape) : x.tensor.view(reshaped.shape); },
         [&] {
           if (!reshaped.has_strides() && !may_copy) refuse("no strides");
           return reshaped.has_strides() ? reshaped : reshaped.as(reshaped.dtype);
         });
  }

  void expand(const Pair& x) {
    if (x.model.shape.size() > 3) return;
    const int axis = random_.below(x.model.shape.size() + 1);
    Dims shape = x.model.shape;
    shape.insert(axis, random_.between(1, 2));
    live_.push_back({x.tensor.unsqueeze(axis).expand(shape), x.model.viewed(shape, [&](Dims index) {
                       index.erase(axis);
                       return index;
                     })});
  }

  void copy(const Pair& x) {
    const Device device = random_.one_in(3) ? random_.pick({Device::cpu, Device::cuda_sim}) : home_;
    const DType dtype = all_dtypes[random_.below(8)];
    const bool shares = device == x.tensor.device() && dtype == x.model.dtype;
    live_.push_back({x.tensor.to(device).to(dtype), shares ? x.model : x.model.as(dtype)});
    if (random_.one_in(2)) live_.push_back({x.tensor.clone(), x.model.as(x.model.dtype)});
  }

  void write(const Pair& x) {
    if (x.model.places.empty()) return;
    const Dims index = reference::index_at(x.model.shape, random_.below(volume(x.model.shape)));
    Attributes attributes;
    attributes.value = random_.between(-9, 9);
    x.model.viewed({}, [&](const Dims&) { return index; }).receive(OpId::fill, {}, attributes);
    x.tensor.set(index, attributes.value.integer());
    EXPECT_EQ(x.tensor.get(index), attributes.value.real());
  }

  void in_place(const Pair& x) {
    const Pair y = partner(x);
    const OpId op = random_.pick({OpId::add, OpId::sub, OpId::mul, OpId::copy, OpId::neg, OpId::sub_scalar});
    const auto real = [&] {
      switch (op) {
        case OpId::add: return x.tensor += y.tensor;
        case OpId::sub: return x.tensor -= y.tensor;
        case OpId::mul: return x.tensor *= y.tensor;
        case OpId::copy: return x.tensor.copy_(y.tensor);
        case OpId::neg: return x.tensor.neg_();
        default: return x.tensor -= 3;
      }
    };
    both(real, [&] {
      Attributes attributes;
      attributes.value = 3;
      if (op == OpId::neg || op == OpId::sub_scalar) {
        x.model.receive(op, {x.model}, attributes);
        return x.model;
      }
      require_one_device(x, y);
      const DType dtype = common_dtype(x.model, y.model);
      const Model result =
          op == OpId::copy ? y.model : Model::result_of(op, {x.model.as(dtype), y.model.as(dtype)});
      if (op != OpId::copy && (result.shape != x.model.shape || is_float(dtype) != is_float(x.model.dtype))) {
        refuse("it does not fit");
      }
      x.model.receive(OpId::copy, {result.as(x.model.dtype)});
      aliased_writes += x.model.store == y.model.store ? 1 : 0;
      return x.model;
    });
  }

  void combine(const Pair& x) {
    const Pair y = partner(x);
    const bool joins = random_.one_in(2);
    both([&] { return joins ? cat({x.tensor, y.tensor}, -1) : x.tensor - y.tensor; },
         [&] {
           require_one_device(x, y);
           const DType dtype = common_dtype(x.model, y.model);
           return Model::result_of(joins ? OpId::cat : OpId::sub, {x.model.as(dtype), y.model.as(dtype)});
         });
  }

  /// On integers, whose sums are exact in any order.
  void accumulate(const Pair& x) {
    if (is_float(x.model.dtype)) return;
    const Pair y = partner(x);
    if (y.model.dtype != x.model.dtype || y.tensor.device() != x.tensor.device()) return;
    const OpId op = random_.pick({OpId::add_mul, OpId::matmul, OpId::sum});
    if (op == OpId::sum) {
      both([&] { return sum(x.tensor, {}, Reduced::kept); }, [&] { return Model::result_of(op, {x.model}); });
      return;
    }
    both(
        [&] {
          return op == OpId::add_mul ? x.tensor.add_mul_(x.tensor, y.tensor)
                                     : (matmul_out(x.tensor, x.tensor, y.tensor), x.tensor);
        },
        [&] {
          x.model.receive(op, {x.model, y.model});
          return x.model;
        });
  }

  Random random_;
  Device home_;
  std::vector<Pair> live_;
};

using Programs = OnEachDevice;
SC_ON_EACH_DEVICE(Programs);

TEST_P(Programs, AgreeWithTheModel) {
  int refused = 0;
  int aliased_writes = 0;
  for (std::uint64_t seed = 0; seed < (GetParam() == Device::cpu ? 300 : 60); ++seed) {
    Program program(seed, GetParam());
    for (int step = 0; step < 60; ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      program.step();
      if (HasFailure()) return;
    }
    refused += program.refused;
    aliased_writes += program.aliased_writes;
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(aliased_writes, 100);
}

}  // namespace
}  // namespace stridecheck::tensor
