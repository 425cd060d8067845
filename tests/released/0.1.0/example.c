/* A small but complete provider, and the subject of docs/providers.md. Its "device" is main memory
 * behind handles that the host cannot read through, and it does each piece of work at once, which
 * is the simplest way to keep a queue in order. It has no state that changes, so it needs no locks.
 */
#include <ferrule/provider.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMostAxes = 6, kMessageSize = 200 };

typedef enum Op { kAdd, kMul, kMatMul, kRelu, kSigmoid, kTanh, kNoOp } Op;

static const char* const kOpNames[kNoOp] = {"Add", "Mul", "MatMul", "Relu", "Sigmoid", "Tanh"};

/* A node, by the indices of its values. An operator with one input has it twice. */
typedef struct Step {
  Op op;
  size_t a, b, y;
} Step;

/* Where a value is during a run. */
typedef struct Home {
  enum { kScratch, kInput, kOutput, kWeight } kind;
  size_t port;   /* Which input or output. */
  float* weight; /* Our own copy. */
} Home;

/* A value's sizes, with ones in front so that all have the same rank. */
typedef struct Layout {
  size_t shape[kMostAxes];
  size_t count;
  size_t scratch_offset;
} Layout;

struct ferrule_device {
  const ferrule_host* host;
};

struct ferrule_executable {
  const ferrule_host* host;
  Step* steps;
  size_t step_count;
  Home* homes;
  size_t value_count;
};

struct ferrule_instance {
  const ferrule_executable* executable;
  Layout layouts[];
};

static ferrule_code out_of_memory(const ferrule_host* host, ferrule_call* call) {
  return host->fail(call, FERRULE_OUT_OF_MEMORY, "there is not enough memory");
}

/* ---- The device ------------------------------------------------------------------------------ */

static ferrule_code open_device(const ferrule_host* host, ferrule_call* call,
                                const char* const* keys, const char* const* values,
                                size_t option_count, ferrule_device_info* info,
                                ferrule_device** device) {
  if (option_count > 0) {
    char message[kMessageSize];
    (void)snprintf(message, sizeof message, "it has no options, but got %s=%s", keys[0], values[0]);
    return host->fail(call, FERRULE_INVALID_ARGUMENT, message);
  }
  *device = malloc(sizeof **device);
  if (*device == NULL) {
    return out_of_memory(host, call);
  }
  (*device)->host = host;
  info->name = "Main memory";
  info->flags = FERRULE_DEVICE_SURVIVES_FORK;
  return FERRULE_OK;
}

static ferrule_code close_device(ferrule_device* device, ferrule_call* call) {
  (void)call;
  free(device);
  return FERRULE_OK;
}

/* ---- Memory ---------------------------------------------------------------------------------- */

/* Turns an address into a handle and back. A host that read through a handle would crash. */
static void* flip(void* pointer) {
  return (void*)~(uintptr_t)pointer; /* NOLINT(performance-no-int-to-ptr) */
}

static void* address(ferrule_place place) {
  return place.buffer == NULL ? NULL : (char*)flip(place.buffer) + place.offset;
}

static ferrule_code allocate(ferrule_device* device, ferrule_call* call, size_t bytes,
                             void** buffer) {
  void* memory = malloc(bytes);
  if (memory == NULL) {
    return out_of_memory(device->host, call);
  }
  *buffer = flip(memory);
  return FERRULE_OK; /* NOLINT(clang-analyzer-unix.Malloc): the handle owns the memory. */
}

static ferrule_code release_buffer(ferrule_device* device, ferrule_call* call, void* buffer) {
  (void)device, (void)call;
  free(flip(buffer));
  return FERRULE_OK;
}

static ferrule_code upload(ferrule_device* device, ferrule_call* call, ferrule_place to,
                           const void* from, size_t bytes) {
  (void)device, (void)call;
  memcpy((char*)flip(to.buffer) + to.offset, from, bytes);
  return FERRULE_OK;
}

static ferrule_code download(ferrule_device* device, ferrule_call* call, void* to,
                             ferrule_place from, size_t bytes) {
  (void)device, (void)call;
  memcpy(to, (char*)flip(from.buffer) + from.offset, bytes);
  return FERRULE_OK;
}

static ferrule_code copy(ferrule_device* device, ferrule_call* call, ferrule_place to,
                         ferrule_place from, size_t bytes) {
  return upload(device, call, to, (char*)flip(from.buffer) + from.offset, bytes);
}

static ferrule_code zero(ferrule_device* device, ferrule_call* call, ferrule_place to,
                         size_t bytes) {
  (void)device, (void)call;
  memset((char*)flip(to.buffer) + to.offset, 0, bytes);
  return FERRULE_OK;
}

static ferrule_code wait_for_device(ferrule_device* device, ferrule_call* call) {
  (void)device, (void)call;
  return FERRULE_OK;
}

/* ---- Claiming -------------------------------------------------------------------------------- */

static Op find_op(const char* name) {
  Op op = kAdd;
  while (op < kNoOp && strcmp(name, kOpNames[op]) != 0) {
    ++op;
  }
  return op;
}

/* Reports group nodes by their reasons, so a reason does not name the node. */
static const char* reason_to_decline(const ferrule_graph* graph, const ferrule_graph_node* node) {
  const Op op = find_op(node->op);
  if (op == kNoOp) {
    return "it has only Add, Mul, MatMul, Relu, Sigmoid and Tanh";
  }
  for (size_t index = 0; index < node->input_count; ++index) {
    const ferrule_graph_value* input = graph->values[node->inputs[index]];
    if (input->element_type != FERRULE_FLOAT32) {
      return "it computes only in float32";
    }
    if (input->rank < 0 || input->rank > kMostAxes) {
      return "it needs a known rank of at most 6";
    }
    if (op == kMatMul && (index == 0 ? input->rank < 2 : input->rank != 2)) {
      return "its MatMul multiplies matrices, or a batch of them by one";
    }
  }
  return NULL;
}

static ferrule_code claim(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph) {
  for (size_t index = 0; index < graph->node_count; ++index) {
    const char* reason = reason_to_decline(graph, graph->nodes[index]);
    if (reason != NULL) {
      device->host->decline(call, index, reason);
    }
  }
  return FERRULE_OK;
}

/* ---- Compiling and binding ------------------------------------------------------------------- */

/* It also takes one that is half made, so there is one way to clean up. */
static ferrule_code release_executable(ferrule_executable* executable, ferrule_call* call) {
  (void)call;
  for (size_t index = 0; executable->homes != NULL && index < executable->value_count; ++index) {
    free(executable->homes[index].weight);
  }
  free(executable->homes);
  free(executable->steps);
  free(executable);
  return FERRULE_OK;
}

static bool fill_executable(ferrule_executable* executable, const ferrule_graph* graph) {
  Step* steps = executable->steps = calloc(graph->node_count, sizeof(Step));
  Home* homes = executable->homes = calloc(graph->value_count, sizeof(Home));
  if (steps == NULL || homes == NULL) {
    return false;
  }
  for (size_t index = 0; index < graph->node_count; ++index) {
    const ferrule_graph_node* node = graph->nodes[index];
    steps[index] = (Step){.op = find_op(node->op),
                          .a = node->inputs[0],
                          .b = node->inputs[node->input_count - 1],
                          .y = node->outputs[0]};
  }
  for (size_t index = 0; index < graph->value_count; ++index) {
    const ferrule_graph_value* value = graph->values[index];
    if (value->data != NULL && value->bytes > 0) {
      homes[index] = (Home){.kind = kWeight, .weight = malloc(value->bytes)};
      if (homes[index].weight == NULL) {
        return false;
      }
      memcpy(homes[index].weight, value->data, value->bytes);
    }
  }
  for (size_t port = 0; port < graph->input_count; ++port) {
    homes[graph->inputs[port]].kind = kInput;
    homes[graph->inputs[port]].port = port;
  }
  for (size_t port = 0; port < graph->output_count; ++port) {
    homes[graph->outputs[port]].kind = kOutput;
    homes[graph->outputs[port]].port = port;
  }
  return true;
}

static ferrule_code compile(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph,
                            ferrule_executable** result) {
  ferrule_executable* executable = malloc(sizeof *executable);
  if (executable == NULL) {
    return out_of_memory(device->host, call);
  }
  *executable = (ferrule_executable){
      .host = device->host, .step_count = graph->node_count, .value_count = graph->value_count};
  if (!fill_executable(executable, graph)) {
    release_executable(executable, call);
    return out_of_memory(device->host, call);
  }
  *result = executable;
  return FERRULE_OK;
}

static ferrule_code bind_sizes(ferrule_executable* executable, ferrule_call* call,
                               const ferrule_graph_value* const* values, size_t value_count,
                               size_t* scratch_bytes, ferrule_instance** result) {
  ferrule_instance* instance = malloc(sizeof *instance + value_count * sizeof(Layout));
  if (instance == NULL) {
    return out_of_memory(executable->host, call);
  }
  instance->executable = executable;
  *scratch_bytes = 0;
  for (size_t index = 0; index < value_count; ++index) {
    const ferrule_graph_value* value = values[index];
    Layout* layout = &instance->layouts[index];
    for (int64_t axis = 0; axis < kMostAxes; ++axis) {
      const int64_t own_axis = axis - (kMostAxes - value->rank);
      layout->shape[axis] = own_axis < 0 ? 1 : (size_t)value->shape[own_axis];
    }
    layout->count = value->bytes / sizeof(float);
    layout->scratch_offset = *scratch_bytes;
    *scratch_bytes += executable->homes[index].kind == kScratch ? value->bytes : 0;
  }
  *result = instance;
  return FERRULE_OK;
}

static ferrule_code release_instance(ferrule_instance* instance, ferrule_call* call) {
  (void)call;
  free(instance);
  return FERRULE_OK;
}

/* ---- Running --------------------------------------------------------------------------------- */

typedef struct Operand {
  float* data;
  const size_t* shape;
} Operand;

typedef struct Work {
  Op op;
  Operand a, b, y;
} Work;

static Operand operand(const ferrule_instance* instance, const ferrule_launch* launch,
                       size_t value) {
  const Home* home = &instance->executable->homes[value];
  const Layout* layout = &instance->layouts[value];
  ferrule_place place = launch->scratch;
  place.offset += layout->scratch_offset;
  if (home->kind == kInput || home->kind == kOutput) {
    place = (home->kind == kInput ? launch->inputs : launch->outputs)[home->port];
  }
  return (Operand){home->kind == kWeight ? home->weight : address(place), layout->shape};
}

/* The row of `input` that broadcasting pairs with a row of the result. */
static const float* broadcast_row(Operand input, const size_t* shape, size_t row) {
  size_t stride = input.shape[kMostAxes - 1];
  for (int axis = kMostAxes - 2; axis >= 0; --axis) {
    input.data += row % shape[axis] % input.shape[axis] * stride;
    stride *= input.shape[axis];
    row /= shape[axis];
  }
  return input.data;
}

static float apply(Op op, float a, float b) {
  switch (op) {
    case kAdd: return a + b;
    case kMul: return a * b;
    case kRelu: return a < 0 ? 0 : a;
    case kSigmoid: return 1 / (1 + expf(-a));
    default: return tanhf(a);
  }
}

static void compute_row(void* user, size_t row, size_t seat) {
  (void)seat;
  const Work* work = user;
  const size_t width = work->y.shape[kMostAxes - 1];
  const size_t a_width = work->a.shape[kMostAxes - 1];
  float* y = work->y.data + row * width;
  if (work->op == kMatMul) {
    memset(y, 0, width * sizeof *y);
    for (size_t inner = 0; inner < a_width; ++inner) {
      for (size_t column = 0; column < width; ++column) {
        y[column] += work->a.data[row * a_width + inner] * work->b.data[inner * width + column];
      }
    }
    return;
  }
  const float* a = broadcast_row(work->a, work->y.shape, row);
  const float* b = broadcast_row(work->b, work->y.shape, row);
  for (size_t column = 0; column < width; ++column) {
    y[column] = apply(work->op, a[column % a_width], b[column % work->b.shape[kMostAxes - 1]]);
  }
}

static ferrule_code run(ferrule_instance* instance, ferrule_call* call,
                        const ferrule_launch* launch) {
  const ferrule_executable* executable = instance->executable;
  ferrule_code code = FERRULE_OK;
  for (size_t index = 0; index < executable->step_count && code == FERRULE_OK; ++index) {
    const Step* step = &executable->steps[index];
    const Layout* result = &instance->layouts[step->y];
    if (result->count > 0) {
      Work work = {step->op, operand(instance, launch, step->a), operand(instance, launch, step->b),
                   operand(instance, launch, step->y)};
      const size_t rows = result->count / result->shape[kMostAxes - 1];
      code = executable->host->parallel_for(call, rows, compute_row, &work);
    }
  }
  return code;
}

const ferrule_provider* ferrule_provider_entry(void) {
  static const ferrule_provider kProvider = {
      .struct_size = sizeof(ferrule_provider),
      .version = FERRULE_PROVIDER_VERSION,
      .name = "example",
      .description = "A few float32 operators, to show how a provider is written",
      .open = open_device,
      .close = close_device,
      .claim = claim,
      .compile = compile,
      .release_executable = release_executable,
      .bind = bind_sizes,
      .release_instance = release_instance,
      .run = run,
      .allocate = allocate,
      .release_buffer = release_buffer,
      .upload = upload,
      .download = download,
      .copy = copy,
      .zero = zero,
      .wait = wait_for_device,
  };
  return &kProvider;
}
