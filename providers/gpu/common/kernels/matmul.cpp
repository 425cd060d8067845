// MatMul and Gemm.

#include <array>

#include "kernels/movement.h"
#include "kernels/product.h"
#include "kernels/table.h"

namespace ferrule::gpu {
namespace {

/// The library takes factors of one format, and only a user who asked for float16 expects the left
/// one to be rounded to it.
bool suits_library(const Target& target, const Operand& left, const Operand& right) {
  return target.has_library_products && left.memory() != nullptr && right.memory() != nullptr &&
         (target.narrows_weights || left.memory()->format == right.memory()->format ||
          right.memory()->format == FERRULE_FLOAT32);
}

/// Has the driver's library multiply two stored matrices, and then applies the epilogue.
void multiply_in_library(Planner& planner, const Product& product, const Operand& left,
                         const Memory& right, const Shape& shape, const Sink& sink) {
  const Size is_wanted = (1 - has_few_rows(product)) * is_at_most(1, product.columns);
  if (is_wanted.is(0)) {
    return;
  }
  Memory factor = *left.memory();
  if (factor.format != right.format) {
    factor = planner.scratch(right.format, is_wanted * left.count());
    planner.copy({left.element(), {is_wanted * left.count()}, *left.memory()}, factor);
  }
  const Size count = is_wanted * count_of(shape);
  const Memory result = sink.memory ? *sink.memory : planner.scratch(FERRULE_FLOAT32, count);
  planner.add_step({{.parameters = {is_wanted, product.rows, product.columns, product.depth},
                     .buffers = {factor.use, right.use, result.use}},
                    LibraryProduct{product.right.is_along_depth, right.format == FERRULE_FLOAT16}});
  if (!sink.memory) {
    planner.for_each(count, [&](Expr index) { sink.write({shape, index}, result.load(index)); });
  }
}

/// All the rows of `left`, whatever its rank, times one matrix.
Operand times_matrix(Planner& planner, const Operand& left, const Operand& right,
                     bool is_right_transposed, const Shape& shape) {
  const auto producer = [=, &planner](const Sink& sink) {
    const Shape lines(left.shape().begin(), left.shape().end() - 1);
    const Size depth = left.shape().back();
    const Size columns = right.shape()[is_right_transposed ? 0 : 1];
    const auto load_left = [&](Expr, Expr row, Expr step) {
      return std::vector{left.at_flat(row * depth + step)};
    };
    const auto load_right = [&](Expr, Expr column, Expr step) {
      return std::vector{
          right.at(is_right_transposed ? Coordinates{column, step} : Coordinates{step, column})};
    };
    const auto write = [&](Expr, Expr row, Expr column, Expr sum) {
      sink.write({shape, row * columns + column}, sum);
    };
    const Product product{1,     count_of(lines),   columns,
                          depth, {load_left, true}, {load_right, is_right_transposed},
                          write};
    if (suits_library(planner.target(), left, right) && depth.known() > 0) {
      multiply_rows(planner, product, has_few_rows(product));
      multiply_in_library(planner, product, left, *right.memory(), shape, sink);
    } else {
      multiply(planner, product);
    }
  };
  return planner.produce(left.element(), shape, {left, right}, producer);
}

/// Both have two dimensions or more, and `shape` has the broadcast batches before its last two.
Operand times_batches(Planner& planner, const Operand& left, const Operand& right,
                      const Shape& shape) {
  const auto producer = [=, &planner](const Sink& sink) {
    const Shape batches(shape.begin(), shape.end() - 2);
    const auto index_in = [&](const Shape& matrices, Expr batch, Expr row, Expr column) {
      Coordinates coordinates = Index(batches, batch).coordinates;
      coordinates.insert(coordinates.end(), {row, column});
      return Index(matrices, coordinates);
    };
    const auto load = [&](const Operand& side, Expr batch, Expr row, Expr column) {
      Shape wider = batches;
      wider.insert(wider.end(), side.shape().end() - 2, side.shape().end());
      return std::vector{side.broadcast_at(wider, index_in(wider, batch, row, column))};
    };
    multiply(planner,
             {count_of(batches),
              shape.end()[-2],
              shape.back(),
              left.shape().back(),
              {[&](Expr batch, Expr row, Expr step) { return load(left, batch, row, step); }, true},
              {[&](Expr batch, Expr column, Expr step) { return load(right, batch, step, column); },
               false},
              [&](Expr batch, Expr row, Expr column, Expr sum) {
                sink.write(index_in(shape, batch, row, column), sum);
              }});
  };
  return planner.produce(left.element(), shape, {left, right}, producer);
}

void lower_matmul(const Node& node) {
  Planner& planner = node.planner();
  const Operand left = float_input(node, 0);
  const Operand right = node.input(1);
  const Shape shape = node.shape();
  if (right.rank() == 1) {
    const Operand row = reshaped(planner, right, {1, right.shape()[0]});
    node.set_output(times_matrix(planner, left, row, true, shape));
  } else if (right.rank() == 2) {
    node.set_output(times_matrix(planner, left, right, false, shape));
  } else if (left.rank() == 1) {
    Shape rows = shape;
    rows.insert(rows.end() - 1, 1);
    const Operand row = reshaped(planner, left, {1, left.shape()[0]});
    node.set_output(reshaped(planner, times_batches(planner, row, right, rows), shape));
  } else {
    node.set_output(times_batches(planner, left, right, shape));
  }
}

void lower_gemm(const Node& node) {
  Planner& planner = node.planner();
  const Attributes& attributes = node.attributes();
  const float alpha = attributes.real("alpha", 1);
  const float beta = attributes.real("beta", 1);
  const Operand a = float_input(node, 0);
  decline_unless(a.rank() == 2 && node.input(1).rank() == 2, "its Gemm takes only matrices");
  const Shape shape = node.shape();
  const Operand result =
      times_matrix(planner, attributes.flag("transA") ? transposed(planner, a, {1, 0}) : a,
                   node.input(1), attributes.flag("transB"), shape);
  const std::optional<Operand> bias = beta != 0 ? node.optional_input(2) : std::nullopt;
  const auto formula = [=](const Index& index) {
    const Expr scaled = Expr::uniform(alpha) * result.at(index);
    return bias ? scaled + Expr::uniform(beta) * bias->broadcast_at(shape, index) : scaled;
  };
  node.derive(given({result, bias}), formula, Recipe::kThoseOfItsShape);
}

}  // namespace

OperatorTable matmul_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"MatMul", lower_matmul},
      {"Gemm", lower_gemm},
  });
  return kTable;
}

}  // namespace ferrule::gpu
