#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "language/size.h"

// A kernel is written by running C++ code on the types of expr.h and control.h. Each operation adds
// a statement to the kernel that the thread is writing, and printer.h turns those into WGSL or
// CUDA. So a C++ function is inlined into the kernel, and a C++ loop is unrolled.

namespace ferrule::gpu {

/// WGSL has no 64-bit integers, so no statement has the type kI64: such a value is two of kU32.
enum class Type : uint8_t { kBool, kI32, kU32, kF32, kI64 };

struct Statement {
  enum Kind : uint8_t {
    kLiteral,
    kParameter,
    kBuffer,  ///< An array of words in the device's memory.
    kShared,  ///< An array that the threads of a group share.
    kValue,
    kVariable,
    kStore,
    kIf,
    kFor,
    kEnd,  ///< Of an `if` or a `for`.
    kBarrier,
  };

  Kind kind;
  Type type = Type::kI32;
  /// What both languages say for it, with $0, $1... for the operands.
  std::string text;
  /// The positions of earlier statements.
  std::vector<int> operands;
  /// An integer literal's value, the position of a parameter or a buffer, or an array's length.
  int64_t number = 0;
};

/// A block of memory that a kernel reads or writes.
struct BufferUse {
  size_t slot;  ///< In the plan.
  bool is_read_only;
};

class Kernel {
 public:
  /// Until it is destroyed, this thread's operations go into it.
  explicit Kernel(int threads);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  static Kernel& current();

  /// These return the position of the statement.
  int add(Statement statement);
  int parameter(const Size& size);
  int buffer(BufferUse use);

  /// In a group.
  int threads() const { return threads_; }
  const std::vector<Statement>& statements() const { return statements_; }
  const std::vector<Size>& parameters() const { return parameters_; }
  const std::vector<BufferUse>& buffers() const { return buffers_; }

 private:
  int threads_;
  std::vector<Statement> statements_;
  std::vector<Size> parameters_;
  std::vector<int> parameter_statements_;
  std::vector<BufferUse> buffers_;
  std::vector<int> buffer_statements_;
};

}  // namespace ferrule::gpu
