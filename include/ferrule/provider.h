/* The interface between Ferrule (the host) and a provider: a shared library that runs parts of a
 * model on a device. docs/providers.md is the tutorial.
 *
 * A provider exports one function, ferrule_provider_entry, and links nothing of Ferrule. The host
 * opens a device, asks which nodes it takes (claim), has each partition compiled once (compile),
 * prepared for each set of shapes (bind), and run any number of times (run). The host keeps shape
 * arithmetic, strings, sequences and control flow, so a provider needs no shape inference.
 *
 * Errors     A function returns FERRULE_OK, or else what `host->fail` returned, and then leaves
 *            nothing behind. No C++ exception may get out. FERRULE_DEVICE_LOST says that the device
 *            is gone: the host then only releases what it holds, and opens the device anew.
 * Lifetime   What an argument points to is valid during the call, unless stated. The host releases
 *            each object once, and before what it came from: captures, then instances, then
 *            executables and buffers, then the device. Once the process is exiting it calls
 *            nothing, so a provider needs no static destructors, and should have none.
 * Threads    Any thread may call any function at any time, but an instance and its captures serve
 *            one call at a time.
 * Order      A device has one queue, on which uploads, copies and runs take effect in the order of
 *            the calls. They may return before they have. Only `download` and `wait` must block.
 *            An object that the queue still needs must outlive its release.
 * Growth     Structs begin with their size and only ever grow at the end. Read or write a field
 *            only if FERRULE_HAS says that the other side has it. Lists of structs are therefore
 *            lists of pointers.
 */
#ifndef FERRULE_PROVIDER_H
#define FERRULE_PROVIDER_H

#include "ferrule/ferrule.h" /* For its enumerations only. */

#ifdef __cplusplus
extern "C" {
#endif

/** Changes only when growth cannot express a change. A host loads its own version and all earlier
 * ones. */
#define FERRULE_PROVIDER_VERSION 1

#define FERRULE_HAS(type, object, field) \
  ((object)->struct_size >= offsetof(type, field) + sizeof((object)->field))

/* A provider defines these as it likes. The host only passes them back. */
typedef struct ferrule_device ferrule_device;
typedef struct ferrule_executable ferrule_executable;
typedef struct ferrule_instance ferrule_instance;
typedef struct ferrule_capture ferrule_capture;

/* ---- What the host offers -------------------------------------------------------------------- */

/** One call of the host into the provider. It ends when that call returns. */
typedef struct ferrule_call ferrule_call;

/** An environment's log. Devices of one environment have the same one. */
typedef struct ferrule_log ferrule_log;

/** Valid from `open` until `close` returns. */
typedef struct ferrule_host {
  size_t struct_size;
  size_t threads; /**< The most that the provider should keep busy, callers included. */
  ferrule_log* log;

  /** Any thread may call this at any time, also outside a call. */
  void (*write_log)(ferrule_log* log, ferrule_log_level level, const char* message);

  /** Gives the reason why the call fails, and returns `code`. */
  ferrule_code (*fail)(ferrule_call* call, ferrule_code code, const char* message);

  /** Within `claim`: leaves the node at `index` to other providers, and tells users why. */
  void (*decline)(ferrule_call* call, size_t index, const char* reason);

  /** Whether the caller has given up. Long work should ask, and then return FERRULE_CANCELLED. */
  bool (*cancelled)(ferrule_call* call);

  /** The most threads that `parallel_for` uses in this call: a session may be held to fewer. */
  size_t (*call_threads)(ferrule_call* call);

  /** Calls `body` for each index below `count` on the environment's threads, and waits. Calls that
   * overlap in time have different seats, below `call_threads`. It cannot be nested. If the caller
   * gives up, it leaves out the rest and returns FERRULE_CANCELLED. */
  ferrule_code (*parallel_for)(ferrule_call* call, size_t count,
                               void (*body)(void* user, size_t index, size_t seat), void* user);
} ferrule_host;

/* ---- Devices --------------------------------------------------------------------------------- */

typedef enum ferrule_device_flags {
  /** Tensors stay in the host's memory, where a buffer's handle is its address. The functions for
   * memory are never called, and `run` returns only when it is done. */
  FERRULE_DEVICE_USES_HOST_MEMORY = 1 << 0,
  /** Every size must be known to `compile`. */
  FERRULE_DEVICE_NEEDS_STATIC_SHAPES = 1 << 1,
  /** It goes on working in the child of a fork. Otherwise the host calls nothing there. */
  FERRULE_DEVICE_SURVIVES_FORK = 1 << 2,
  /** It may return FERRULE_DEVICE_LOST, so sessions keep what they need to compile again. */
  FERRULE_DEVICE_MAY_BE_LOST = 1 << 3
} ferrule_device_flags;

/** Whether graphs also come as standard ONNX bytes. */
typedef enum ferrule_onnx_form {
  FERRULE_ONNX_NONE = 0,
  FERRULE_ONNX_WHOLE = 1, /**< With all weights as initializers. Most parsers stop at 2 GB. */
  /** Weights of over 4 kB are further inputs, after the graph's own, so nothing large is copied. */
  FERRULE_ONNX_WEIGHTS_AS_INPUTS = 2
} ferrule_onnx_form;

/** The host zeroes it and sets its size. Zero means the default. What it points to is valid until
 * the device is closed. */
typedef struct ferrule_device_info {
  size_t struct_size;
  const char* name;      /**< For people: "NVIDIA H100". */
  uint32_t flags;        /**< A sum of ferrule_device_flags. */
  size_t alignment;      /**< Of the offsets that `run` takes. Default: the element's size. */
  size_t largest_buffer; /**< Default: no limit. */
  ferrule_onnx_form onnx_form;
  /** The operators that the host should fuse from their parts, ending in NULL: docs/providers.md
   * lists them. The provider meets a ferrule.* operator only if it is named here. */
  const char* const* fusions;
} ferrule_device_info;

/** A place in a device's memory. Some devices have no pointers, so the offset is kept apart. */
typedef struct ferrule_place {
  void* buffer;
  size_t offset;
} ferrule_place;

/* ---- Graphs ---------------------------------------------------------------------------------- */

/** In place of an optional input or output that is left out. */
#define FERRULE_NO_VALUE SIZE_MAX

/** A dense, row-major tensor. In the ONNX bytes, the one at index 7 is called "v7". */
typedef struct ferrule_graph_value {
  size_t struct_size;
  const char* name; /**< For messages. It may be empty, and need not be unique. */
  ferrule_element_type element_type;
  int64_t rank;         /**< -1 if not known yet. */
  const int64_t* shape; /**< -1 where a size is not known yet. */
  /** In `claim` and `compile`: the elements of a weight, which the host then lets go of. In `bind`:
   * those of an input that sizes depend on, or that follows from sizes alone, and so is the same
   * in every run of the instance. Otherwise NULL. Never NULL merely for being empty. */
  const void* data;
  size_t bytes; /**< Of the elements, if the shape is known. */
  /** A number for each axis. Two sizes of a graph that are not known yet are sure to be equal if
   * they have the same one. Those that are known have -1. */
  const int64_t* symbols;
} ferrule_graph_value;

/** Numbered as in ONNX. */
typedef enum ferrule_attribute_type {
  FERRULE_ATTRIBUTE_FLOAT = 1,
  FERRULE_ATTRIBUTE_INT = 2,
  FERRULE_ATTRIBUTE_STRING = 3,
  FERRULE_ATTRIBUTE_TENSOR = 4,
  FERRULE_ATTRIBUTE_FLOATS = 6,
  FERRULE_ATTRIBUTE_INTS = 7,
  FERRULE_ATTRIBUTE_STRINGS = 8
} ferrule_attribute_type;

/** Only the field that suits the type is set. A single number or string is a list of one. */
typedef struct ferrule_attribute {
  size_t struct_size;
  const char* name;
  ferrule_attribute_type type;
  size_t count;
  const float* floats;
  const int64_t* ints;
  const char* const* strings;
  const ferrule_graph_value* tensor;
} ferrule_attribute;

/** An operator in its newest form, whatever the file's opset. An attribute that has its default may
 * be missing. In the ONNX bytes, the node at index 7 is called "n7". */
typedef struct ferrule_graph_node {
  size_t struct_size;
  const char* op;       /**< "Add", or outside the default domain "ferrule.Attention". */
  const char* label;    /**< For messages: node 41 "/encoder/Add_2" (Add) */
  const size_t* inputs; /**< Indices of values, or FERRULE_NO_VALUE. */
  size_t input_count;
  const size_t* outputs;
  size_t output_count;
  const ferrule_attribute* const* attributes;
  size_t attribute_count;
} ferrule_graph_node;

/** A value is an input, a weight, the output of one node, or unused. Nodes make all the outputs. */
typedef struct ferrule_graph {
  size_t struct_size;
  const ferrule_graph_value* const* values;
  size_t value_count;
  const ferrule_graph_node* const* nodes; /**< In an order in which they can run. */
  size_t node_count;
  const size_t* inputs; /**< Indices of values. */
  size_t input_count;
  const size_t* outputs;
  size_t output_count;
  const void* onnx; /**< NULL unless the device asks for it. */
  size_t onnx_size;
} ferrule_graph;

/** The memory of one run, in the order of the graph's inputs and outputs. The buffer of an empty
 * tensor, or of no scratch, may be NULL. Inputs are not to be written to, except that an output may
 * be at the very place of an input, where an operator says so: that is how a cache grows. */
typedef struct ferrule_launch {
  size_t struct_size;
  const ferrule_place* inputs;
  size_t input_count;
  const ferrule_place* outputs;
  size_t output_count;
  ferrule_place scratch; /**< It keeps nothing from one run to the next. */
} ferrule_launch;

/* ---- What a provider offers ------------------------------------------------------------------ */

typedef struct ferrule_provider {
  size_t struct_size;
  uint32_t version;        /**< FERRULE_PROVIDER_VERSION */
  const char* name;        /**< As in the library's name, libferrule_NAME.so. */
  const char* description; /**< One line. */

  /** Opens the device that the options ask for, or says why it cannot be used. An unknown option is
   * FERRULE_INVALID_ARGUMENT. An environment's sessions share a device if their options agree. */
  ferrule_code (*open)(const ferrule_host* host, ferrule_call* call, const char* const* keys,
                       const char* const* values, size_t option_count, ferrule_device_info* info,
                       ferrule_device** device);

  /** The functions that release may fail, which is logged. The object is gone all the same. */
  ferrule_code (*close)(ferrule_device* device, ferrule_call* call);

  /** Takes every node of the graph for which it does not call `host->decline`. */
  ferrule_code (*claim)(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph);

  /** Compiles claimed nodes, and copies the weights that it needs. If it fails, they fall back. */
  ferrule_code (*compile)(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph,
                          ferrule_executable** executable);
  ferrule_code (*release_executable)(ferrule_executable* executable, ferrule_call* call);

  /** Prepares to run at concrete sizes. `values` are those of the compiled graph, with every shape
   * known and checked. The host lends `scratch_bytes` of the device's memory to each run. */
  ferrule_code (*bind)(ferrule_executable* executable, ferrule_call* call,
                       const ferrule_graph_value* const* values, size_t value_count,
                       size_t* scratch_bytes, ferrule_instance** instance);
  ferrule_code (*release_instance)(ferrule_instance* instance, ferrule_call* call);

  ferrule_code (*run)(ferrule_instance* instance, ferrule_call* call, const ferrule_launch* launch);

  /* Memory. These may be NULL if the device uses the host's. Sizes are never zero. Neither they nor
   * offsets need be aligned, and no byte outside a range may change. */

  ferrule_code (*allocate)(ferrule_device* device, ferrule_call* call, size_t bytes, void** buffer);
  ferrule_code (*release_buffer)(ferrule_device* device, ferrule_call* call, void* buffer);
  /** `from` is the caller's again once this returns. */
  ferrule_code (*upload)(ferrule_device* device, ferrule_call* call, ferrule_place to,
                         const void* from, size_t bytes);
  ferrule_code (*download)(ferrule_device* device, ferrule_call* call, void* to, ferrule_place from,
                           size_t bytes);
  /** The two ranges do not overlap, but may be in one buffer. */
  ferrule_code (*copy)(ferrule_device* device, ferrule_call* call, ferrule_place to,
                       ferrule_place from, size_t bytes);
  ferrule_code (*zero)(ferrule_device* device, ferrule_call* call, ferrule_place to, size_t bytes);
  ferrule_code (*wait)(ferrule_device* device, ferrule_call* call);

  /* The rest is optional. */

  /** Records a run without doing it. The host keeps its buffers until the capture is released. */
  ferrule_code (*capture)(ferrule_instance* instance, ferrule_call* call,
                          const ferrule_launch* launch, ferrule_capture** capture);
  /** Does the recorded run, on what its buffers hold by then. */
  ferrule_code (*replay)(ferrule_capture* capture, ferrule_call* call);
  ferrule_code (*release_capture)(ferrule_capture* capture, ferrule_call* call);

  /** The values of the option "device" that would work on this machine, ending in NULL. They are
   * valid until the device is closed. */
  const char* const* (*list_devices)(ferrule_device* device);
} ferrule_provider;

/** The one function that a provider exports. The result is valid for ever. */
FERRULE_API const ferrule_provider* ferrule_provider_entry(void);

#ifdef __cplusplus
}
#endif

#endif /* FERRULE_PROVIDER_H */
