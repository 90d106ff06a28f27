// gather and scatter_add. The table is the operand that the indices point into.
#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

constexpr std::array<std::string_view, 1> indexing_dimensions{"n"};

struct Indexing {
  explicit Indexing(const Step& step)
      : gathers(step.op->family() == Family::gather),
        axis(from_front(step.attributes.axis, step.main().shape.size())) {}

  std::size_t table() const { return gathers ? 0 : 2; }
  std::size_t index() const { return gathers ? 1 : 0; }
  std::size_t slices() const { return gathers ? 2 : 1; }

  bool gathers;
  int axis;
};

/// The shape is that of the table, or of the slices.
void draw_indexing(Draft& d) {
  if (d.shape.empty()) d.shape.push_back(1);
  const int axis =
      d.options.along.value_or(d.options.variant || d.random.one_in(2) ? d.variant(d.shape.size()) : 0);
  d.step.attributes.axis = d.spelled(axis);
  Dims table = d.shape;
  Dims slices = d.shape;
  const Index most = std::clamp<Index>(20'000 * d.shape[axis] / std::max<Index>(volume(d.shape), 1), 2,
                                       2 * d.shape[axis] + 9);
  (d.random.one_in(2) && d.shape[axis] > 0 ? slices : table)[axis] =
      d.options.tile > 1 ? d.options.tile * d.random.between(2, 4) : d.random.between(2, most);
  if (d.options.symbols.contains("n")) {
    table[axis] = d.shape[axis];
    slices[axis] = d.shape[axis] > 0 ? d.options.symbols.at("n") : 0;
  }
  const bool gathers = d.step.op->family() == Family::gather;
  if (gathers) d.add("x", table);
  d.add("index", {slices[axis]});
  if (!gathers) d.add("x", slices);
  if (!gathers) d.add("out", table);
}

void link_indexing(Dimensions& d) {
  const Indexing of(d.step);
  for (int axis = 0; axis < d.rank(of.table()); ++axis) {
    d.begin(d.step.operand(of.table()).shape[axis]);
    d.use(of.table(), axis);
    if (axis != of.axis) d.use(of.slices(), axis);
  }
  d.begin(d.step.operand(of.index()).shape[0], "n");
  d.use(of.index(), 0);
  d.use(of.slices(), of.axis);
}

Outline indexing_outline(const Step& step) {
  const Indexing of(step);
  Dims shape = step.operand(of.table()).shape;
  const Index rows = std::exchange(shape[of.axis], 1);
  const int form = of.axis == 0 ? 0 : (of.axis + 1 == shape.size() ? 1 : 2);
  return {shape.size(), form, {step.operand(of.index()).shape[0], rows, volume(shape)}};
}

Step draw_indexing_outline(const Op& op, Typing typing, const Outline& outline, const DraftOptions& given,
                           Random& random) {
  const int rank = std::max({outline.rank, outline.form + 1, outline.sides[2] == 1 ? 1 : 2});
  const int axis = std::array{0, rank - 1, 1 + random.below(std::max(rank - 2, 1))}[outline.form];
  Dims shape = shapes::spread(outline.sides[2], rank - 1, random);
  shape.insert(axis, outline.sides[1]);
  DraftOptions options = given;
  options.along = axis;
  options.symbols = {{"n", outline.sides[0]}};
  return draft(op, typing, shape, options, random);
}

/// The first and last rows, repeats of a few or of one, and runs up or down.
void add_indexing_scenarios(Scenarios& scenarios) {
  for (const auto& [count, rows, width] :
       {std::array<Index, 3>{40, 9, 37}, {300, 300, 16}, {5000, 50, 3}, {50, 70'000, 2}, {70, 100, 768}}) {
    const DraftOptions options{.along = 0, .symbols = {{"n", count}}};
    for (const Data data : {Data::edges, Data::duplicates, Data::duplicates, Data::ramp, Data::ramp}) {
      scenarios.add_data(FaultClass::index_map, data, {rows, width}, options);
    }
    if (!accumulates(scenarios.op)) continue;
    for (const Data data : {Data::positive, Data::probe})
      scenarios.add_data(FaultClass::accumulator, data, {rows, width}, options);
  }
}

}  // namespace

const FamilyRules indexing_rules{
    {[](const Op&) { return std::vector<std::string>{"n", "the indexed dimension", "the slice size"}; },
     [](const Op&) {
       return std::vector<Level>{{"the first axis", 6}, {"the last axis", 1}, {"a middle axis", 2}};
     },
     indexing_outline, draw_indexing_outline,
     [](const Op&, const Sides& sides) {
       return static_cast<double>(std::max(sides[0], sides[1])) * static_cast<double>(sides[2]);
     },
     [](Random& random) {
       return std::vector<Sides>{{random.between(4100, 4200), 4096, 4096}, {70'000, (Index{1} << 24) + 9, 1}};
     }},
    draw_indexing,
    link_indexing,
    [](const Op&, DType) { return 3; },
    resize_axes,
    [](Step&) {},
    indexing_dimensions,
    add_indexing_scenarios};

}  // namespace stridecheck::conformance
