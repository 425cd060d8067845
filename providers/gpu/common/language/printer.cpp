// Expressions read the same in both languages, given a few definitions in CUDA. What differs is
// how things are declared.

#include "language/printer.h"

#include <fmt/core.h>

#include "language/expr.h"
#include "support/integers.h"

namespace ferrule::gpu {
namespace {

/// Pieces of text, with fields for fmt.
struct Dialect {
  const char* value;
  const char* variable;
  const char* barrier;
  const char* parameter;
  const char* read_only_buffer;
  const char* writable_buffer;
  const char* shared;
  const char* frame;
};

constexpr Dialect kWgslDialect = {
    .value = "let",
    .variable = "var",
    .barrier = "workgroupBarrier();",
    .parameter = "parameters[{row}][{column}]",
    .read_only_buffer = "@group(0) @binding({binding}) var<storage, read> {name}: array<u32>;\n",
    .writable_buffer =
        "@group(0) @binding({binding}) var<storage, read_write> {name}: array<u32>;\n",
    .shared = "var<workgroup> {name}: array<{type}, {length}>;\n",
    .frame = R"(@group(0) @binding(0) var<uniform> parameters: array<vec4<i32>, {rows}>;
{buffers}{shared}
@compute @workgroup_size({threads})
fn run(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) place: vec3<u32>,
       @builtin(num_workgroups) grid: vec3<u32>) {{
  let thread = i32(lane);
  let group = i32(place.y * grid.x + place.x);
  if (group < parameters[0][0]) {{
{body}  }}
}}
)"};

constexpr Dialect kCudaDialect = {.value = "const auto",
                                  .variable = "auto",
                                  .barrier = "__syncthreads();",
                                  .parameter = "parameters.words[{row}][{column}]",
                                  .read_only_buffer = ", const u32* __restrict__ {name}",
                                  .writable_buffer = ", u32* __restrict__ {name}",
                                  .shared = "  __shared__ {type} {name}[{length}];\n",
                                  .frame = R"(namespace ferrule {{

using i32 = int;
using u32 = unsigned int;
using f32 = float;

template <typename To, typename From>
__device__ inline To bitcast(From x) {{ To y; memcpy(&y, &x, 4); return y; }}
template <typename T>
__device__ inline T select(T no, T yes, bool condition) {{ return condition ? yes : no; }}
__device__ inline f32 floor(f32 x) {{ return floorf(x); }}
__device__ inline f32 round(f32 x) {{ return rintf(x); }}
__device__ inline f32 sqrt(f32 x) {{ return sqrtf(x); }}
__device__ inline f32 exp(f32 x) {{ return expf(x); }}
__device__ inline f32 log(f32 x) {{ return logf(x); }}
__device__ inline f32 pow(f32 x, f32 y) {{ return powf(x, y); }}
__device__ inline f32 fma(f32 x, f32 y, f32 z) {{ return fmaf(x, y, z); }}

struct Parameters {{ i32 words[{rows}][4]; }};

extern "C" __global__ void __launch_bounds__({threads}) run(Parameters parameters{buffers}) {{
{shared}  const i32 thread = threadIdx.x;
  const i32 group = blockIdx.x;
  {{
{body}  }}
}}

}}  // namespace ferrule
)"};

/// Whether each statement has an effect, or is an operand of one that has.
std::vector<bool> find_needed(const std::vector<Statement>& statements) {
  std::vector<bool> is_needed(statements.size());
  for (size_t index = statements.size(); index-- > 0;) {
    if (is_needed[index] || statements[index].kind >= Statement::kStore) {
      is_needed[index] = true;
      for (const int operand : statements[index].operands) {
        is_needed[operand] = true;
      }
    }
  }
  return is_needed;
}

class Printer {
 public:
  Printer(const Kernel& kernel, const Size& groups, const Dialect& dialect)
      : kernel_(kernel), dialect_(dialect), source_{{}, kernel.threads(), {groups}} {}

  Source print() {
    const std::vector<bool> is_needed = find_needed(kernel_.statements());
    for (size_t index = 0; index < is_needed.size(); ++index) {
      names_.push_back(is_needed[index] ? print(kernel_.statements()[index]) : "");
    }
    source_.text = fmt::format(fmt::runtime(dialect_.frame), fmt::arg("threads", source_.threads),
                               fmt::arg("rows", ceil_div(std::ssize(source_.parameters), 4)),
                               fmt::arg("buffers", buffers_), fmt::arg("shared", shared_),
                               fmt::arg("body", body_));
    return std::move(source_);
  }

 private:
  /// Returns how later statements refer to it.
  std::string print(const Statement& statement) {
    std::string name = fmt::format("v{}", count_);
    const auto operand = [&](int position) { return names_[statement.operands[position]]; };
    switch (statement.kind) {
      case Statement::kLiteral: return statement.text;
      case Statement::kParameter: return add_parameter(kernel_.parameters()[statement.number]);
      case Statement::kBuffer: return add_buffer(kernel_.buffers()[statement.number]);
      case Statement::kShared:
        shared_ += fmt::format(fmt::runtime(dialect_.shared), fmt::arg("name", name),
                               fmt::arg("type", name_of(statement.type)),
                               fmt::arg("length", statement.number));
        break;
      case Statement::kValue:
      case Statement::kVariable:
        add_line(fmt::format(
            "{} {} = {};", statement.kind == Statement::kValue ? dialect_.value : dialect_.variable,
            name, expand(statement)));
        break;
      case Statement::kStore: add_line(expand(statement) + ";"); break;
      case Statement::kIf:
        add_line(fmt::format("if ({}) {{", expand(statement)));
        ++depth_;
        break;
      case Statement::kFor:
        add_line(fmt::format("for ({0} {1} = {2}; {1} < {3}; {1} += {4}) {{", dialect_.variable,
                             name, operand(0), operand(1), operand(2)));
        ++depth_;
        break;
      case Statement::kEnd:
        --depth_;
        add_line("}");
        break;
      case Statement::kBarrier: add_line(dialect_.barrier); break;
    }
    ++count_;
    return name;
  }

  std::string add_parameter(const Size& size) {
    const size_t position = source_.parameters.size();
    source_.parameters.push_back(size);
    return fmt::format(fmt::runtime(dialect_.parameter), fmt::arg("row", position / 4),
                       fmt::arg("column", position % 4));
  }

  std::string add_buffer(BufferUse use) {
    source_.buffers.push_back(use);
    std::string name = fmt::format("buffer{}", source_.buffers.size());
    buffers_ += fmt::format(
        fmt::runtime(use.is_read_only ? dialect_.read_only_buffer : dialect_.writable_buffer),
        fmt::arg("name", name), fmt::arg("binding", source_.buffers.size()));
    return name;
  }

  std::string expand(const Statement& statement) const {
    std::string text;
    for (auto letter = statement.text.begin(); letter != statement.text.end(); ++letter) {
      if (*letter == '$') {
        text += names_[statement.operands[*++letter - '0']];
      } else {
        text += *letter;
      }
    }
    return text;
  }

  void add_line(const std::string& line) { body_.append(2 * depth_, ' ').append(line) += '\n'; }

  const Kernel& kernel_;
  const Dialect& dialect_;
  Source source_;
  std::vector<std::string> names_;  // For each statement.
  int count_ = 0;
  size_t depth_ = 2;
  std::string buffers_;
  std::string shared_;
  std::string body_;
};

}  // namespace

Source print(const Kernel& kernel, const Size& groups, Language language) {
  return Printer(kernel, groups, language == Language::kWgsl ? kWgslDialect : kCudaDialect).print();
}

}  // namespace ferrule::gpu
