/* Ferrule's C API.
 *
 * Errors     A function that can fail returns a status: NULL on success, else an object that the
 *            caller releases. Results are written through the last arguments, on success only.
 * Ownership  Each handle has a release function, which accepts NULL. An object keeps alive what it
 *            needs, so handles may be released in any order. Pointers that a getter returns are
 *            valid for as long as the handle that they came from.
 * Threads    Environments and sessions may be used by any number of threads at once. Any other
 *            object may be read by many threads, or changed by one.
 * Text       Names, paths and messages are UTF-8.
 */
#ifndef FERRULE_FERRULE_H
#define FERRULE_FERRULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FERRULE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The library ----------------------------------------------------------------------------- */

/** The release, such as "0.1.0". */
FERRULE_API const char* ferrule_version(void);

/* ---- Statuses and text ----------------------------------------------------------------------- */

typedef struct ferrule_status ferrule_status;

typedef enum ferrule_code {
  FERRULE_OK = 0,
  FERRULE_INVALID_ARGUMENT = 1, /**< A wrong option, or a wrong input name, type or shape. */
  FERRULE_NOT_FOUND = 2,        /**< A file or provider that is not there or cannot be opened. */
  FERRULE_INVALID_FILE = 3,     /**< Bytes that are damaged or are not ONNX. */
  FERRULE_INVALID_GRAPH = 4,    /**< A model that breaks the rules of ONNX; an unknown operator. */
  FERRULE_UNSUPPORTED = 5,      /**< Valid ONNX that Ferrule does not implement. */
  FERRULE_FAILED = 6,           /**< An operator or a system call failed. */
  FERRULE_CANCELLED = 7,
  FERRULE_OUT_OF_MEMORY = 8,
  FERRULE_DEVICE_LOST =
      9 /**< A provider crashed or lost its device. The next run starts it anew. */
} ferrule_code;

FERRULE_API ferrule_code ferrule_status_code(const ferrule_status* status);
FERRULE_API const char* ferrule_status_message(const ferrule_status* status);
FERRULE_API void ferrule_status_release(ferrule_status* status);

/** Releases a string that a function returned through `char**`. */
FERRULE_API void ferrule_text_release(char* text);

/** The providers that can be asked for by name, one on each line, for ferrule_text_release. None is
 * loaded, so some may prove unusable. */
FERRULE_API ferrule_status* ferrule_provider_names(char** names);

/** The operators that Ferrule runs, as JSON for ferrule_text_release:
 * [{"domain", "name", "has_kernel", "element_types"}]. One that has no kernel is expanded into
 * others. The element types are those that its kernel takes as its first input. */
FERRULE_API ferrule_status* ferrule_describe_operators(char** json);

/* ---- Environments ---------------------------------------------------------------------------- */

/** What sessions share: the thread pool, the logger, weights and scratch memory. */
typedef struct ferrule_env ferrule_env;

typedef enum ferrule_log_level {
  FERRULE_LOG_DEBUG = 0,
  FERRULE_LOG_INFO = 1,
  FERRULE_LOG_WARNING = 2, /**< The default. */
  FERRULE_LOG_ERROR = 3,
  FERRULE_LOG_OFF = 4
} ferrule_log_level;

typedef void (*ferrule_log_callback)(void* user, ferrule_log_level level, const char* message);

/** Zero in any field after the first means the default. Fields are only ever added at the end.
 * docs/threads.md says more. An option that cannot be honoured is an error. */
typedef struct ferrule_env_options {
  size_t struct_size; /**< sizeof(ferrule_env_options) */

  /** Callers included. Default: $FERRULE_THREADS, else the number of `cpus` or of the CPUs in the
   * affinity mask, but no more than the quota of the control group. */
  size_t threads;

  /** Where the workers may run. */
  const int* cpus;
  size_t cpu_count;

  uint32_t never_spin;      /**< If not 0, a thread that has to wait sleeps at once. */
  uint32_t flush_denormals; /**< If not 0, runs treat denormal floats as zero. */

  /** In bytes. A load or run that would take the sum of the counters of ferrule_env_memory past
   * this ends with FERRULE_OUT_OF_MEMORY. */
  size_t memory_limit;

  /** Starts a thread that calls `entry(argument)`, and returns a handle for it, or NULL on failure.
   * Any thread may call it at any time, in the child of a fork too. `join_thread` waits for such a
   * thread's end. It is not called for a thread that itself ends its pool, as the end of an
   * asynchronous run can. */
  void* (*start_thread)(void* user, void (*entry)(void* argument), void* argument);
  void (*join_thread)(void* user, void* thread);

  /** Asked every 25 ms by each thread that is in a load or a run, such as for Ctrl-C. If it returns
   * true, that load or run ends with FERRULE_CANCELLED. */
  bool (*interrupted)(void* user);

  /** For the three functions. They must work until the environment and its sessions are gone. */
  void* user;
} ferrule_env_options;

/** `options` may be NULL. */
FERRULE_API ferrule_status* ferrule_env_create(const ferrule_env_options* options,
                                               ferrule_env** env);
FERRULE_API void ferrule_env_release(ferrule_env* env);

FERRULE_API size_t ferrule_env_threads(const ferrule_env* env);

typedef enum ferrule_memory_counter {
  FERRULE_MEMORY_WEIGHTS = 0,
  FERRULE_MEMORY_SCRATCH = 1, /**< Lent to runs, or kept for the next. */
  FERRULE_MEMORY_CACHES = 2,  /**< Worked out for recent input shapes. */
  FERRULE_MEMORY_TENSORS = 3, /**< Made by runs, results included, and not yet released. */
  FERRULE_MEMORY_PEAK = 4     /**< The most that those four have been together. */
} ferrule_memory_counter;

/** Bytes of host memory, or 0 for an unknown counter. */
FERRULE_API size_t ferrule_env_memory(const ferrule_env* env, ferrule_memory_counter counter);

/** The instruction set of the CPU provider's kernels, such as "avx2". */
FERRULE_API const char* ferrule_env_instruction_set(const ferrule_env* env);

FERRULE_API void ferrule_env_set_log_level(ferrule_env* env, ferrule_log_level level);

/** Sends messages to `callback`, or with NULL to standard error. Once this returns, the previous
 * callback is not running and never runs again. A callback must not call Ferrule. */
FERRULE_API void ferrule_env_set_log_callback(ferrule_env* env, ferrule_log_callback callback,
                                              void* user);

/* ---- Values ---------------------------------------------------------------------------------- */

/** An input or output: a tensor, a sequence, a map, or an optional that holds nothing. An optional
 * that holds something is passed as that thing. */
typedef struct ferrule_value ferrule_value;

typedef enum ferrule_kind {
  FERRULE_VALUE_NONE = 0,
  FERRULE_VALUE_TENSOR = 1,
  FERRULE_VALUE_SEQUENCE = 2,
  FERRULE_VALUE_MAP = 3
} ferrule_kind;

/** Numbered as in ONNX. In memory, an element of under eight bits has a byte to itself: its bits
 * are the low ones and the others are zero. A string element is a ferrule_string. */
typedef enum ferrule_element_type {
  FERRULE_UNDEFINED = 0,
  FERRULE_FLOAT32 = 1,
  FERRULE_UINT8 = 2,
  FERRULE_INT8 = 3,
  FERRULE_UINT16 = 4,
  FERRULE_INT16 = 5,
  FERRULE_INT32 = 6,
  FERRULE_INT64 = 7,
  FERRULE_STRING = 8,
  FERRULE_BOOL = 9,
  FERRULE_FLOAT16 = 10,
  FERRULE_FLOAT64 = 11,
  FERRULE_UINT32 = 12,
  FERRULE_UINT64 = 13,
  FERRULE_COMPLEX64 = 14,
  FERRULE_COMPLEX128 = 15,
  FERRULE_BFLOAT16 = 16,
  FERRULE_FLOAT8_E4M3FN = 17,
  FERRULE_FLOAT8_E4M3FNUZ = 18,
  FERRULE_FLOAT8_E5M2 = 19,
  FERRULE_FLOAT8_E5M2FNUZ = 20,
  FERRULE_UINT4 = 21,
  FERRULE_INT4 = 22,
  FERRULE_FLOAT4_E2M1 = 23,
  FERRULE_FLOAT8_E8M0 = 24,
  FERRULE_UINT2 = 25,
  FERRULE_INT2 = 26,
  FERRULE_FLOAT6_E2M3 = 27,
  FERRULE_FLOAT6_E3M2 = 28
} ferrule_element_type;

/** Bytes that need not end in a zero. */
typedef struct ferrule_string {
  const char* data;
  size_t size;
} ferrule_string;

/** The name that NumPy or ml_dtypes gives the type ("float32"), "string", or NULL if unknown. */
FERRULE_API const char* ferrule_element_type_name(ferrule_element_type type);

/** Bytes per element in memory, or 0 if the type is unknown. */
FERRULE_API size_t ferrule_element_type_size(ferrule_element_type type);

/** A row-major tensor that owns a copy of `data`, the text of strings included. With NULL for
 * `data` it holds zeros. */
FERRULE_API ferrule_status* ferrule_tensor_create(ferrule_element_type type, const int64_t* shape,
                                                  size_t rank, const void* data,
                                                  ferrule_value** tensor);

/** A row-major tensor over the caller's `size` bytes, which are aligned for the element type and
 * outlive the runs that use them. Ferrule writes to them only when the tensor is an output, and no
 * result of a run refers to them. */
FERRULE_API ferrule_status* ferrule_tensor_wrap(ferrule_element_type type, const int64_t* shape,
                                                size_t rank, void* data, size_t size,
                                                ferrule_value** tensor);

/** Reads a serialised TensorProto, as in a .pb file. `name` may be NULL; otherwise it receives the
 * name stored with the tensor, for ferrule_text_release. */
FERRULE_API ferrule_status* ferrule_tensor_from_proto(const void* bytes, size_t size,
                                                      ferrule_value** tensor, char** name);

/** A sequence that shares the memory of `items`. */
FERRULE_API ferrule_status* ferrule_sequence_create(const ferrule_value* const* items, size_t count,
                                                    ferrule_value** sequence);

/** A map that shares the memory of two tensors of rank 1 and equal length. */
FERRULE_API ferrule_status* ferrule_map_create(const ferrule_value* keys,
                                               const ferrule_value* values, ferrule_value** map);

/** An optional that holds nothing. */
FERRULE_API ferrule_status* ferrule_none_create(ferrule_value** none);

FERRULE_API void ferrule_value_release(ferrule_value* value);
FERRULE_API ferrule_kind ferrule_value_kind(const ferrule_value* value);

/** The items of a sequence; 2 for a map, whose items are its keys and its values; else 0. */
FERRULE_API size_t ferrule_value_item_count(const ferrule_value* value);

/** A new handle that shares the item's memory. */
FERRULE_API ferrule_status* ferrule_value_item(const ferrule_value* value, size_t index,
                                               ferrule_value** item);

/* For a value that is not a tensor, these give FERRULE_UNDEFINED, 0 or NULL. */
FERRULE_API ferrule_element_type ferrule_tensor_element_type(const ferrule_value* tensor);
FERRULE_API size_t ferrule_tensor_rank(const ferrule_value* tensor);
FERRULE_API const int64_t* ferrule_tensor_shape(const ferrule_value* tensor);
FERRULE_API size_t ferrule_tensor_element_count(const ferrule_value* tensor);
FERRULE_API void* ferrule_tensor_data(const ferrule_value* tensor);

/** The provider whose device holds the tensor, or NULL if it is in the host's memory. A tensor on a
 * device has no `ferrule_tensor_data`, and serves only for runs and copies. */
FERRULE_API const char* ferrule_tensor_provider(const ferrule_value* tensor);

/** Copies between two tensors of numbers that have one type and shape, wherever they are. */
FERRULE_API ferrule_status* ferrule_tensor_copy(ferrule_value* to, const ferrule_value* from);

/* ---- Where a model comes from ---------------------------------------------------------------- */

/** An ONNX file or its bytes, with its external data. Making one reads nothing. */
typedef struct ferrule_source ferrule_source;

/** External data is looked for beside the file. */
FERRULE_API ferrule_status* ferrule_source_from_path(const char* path, ferrule_source** source);

/** The bytes must outlive the source. Sessions do not refer to them. */
FERRULE_API ferrule_status* ferrule_source_from_memory(const void* bytes, size_t size,
                                                       ferrule_source** source);

/** Supplies the external data file that the model calls `location`. The bytes must outlive the
 * source. */
FERRULE_API ferrule_status* ferrule_source_add_external_data(ferrule_source* source,
                                                             const char* location,
                                                             const void* bytes, size_t size);

/** Looks for external data files in `folder`. */
FERRULE_API ferrule_status* ferrule_source_set_data_folder(ferrule_source* source,
                                                           const char* folder);

/** Makes a copy of `tensor` the initializer called `name`. It replaces one of the same type and
 * shape, or an input that it fits, or else defines a tensor that the model reads and does not have.
 */
FERRULE_API ferrule_status* ferrule_source_add_initializer(ferrule_source* source, const char* name,
                                                           const ferrule_value* tensor);

/** These ask for a slice of the model: each makes any tensor of its main graph one more input or
 * output. A slice has only those, or where none is named the model's own. */
FERRULE_API ferrule_status* ferrule_source_add_input(ferrule_source* source, const char* name);
FERRULE_API ferrule_status* ferrule_source_add_output(ferrule_source* source, const char* name);

FERRULE_API void ferrule_source_release(ferrule_source* source);

/** Describes a model, whether or not it can run, as JSON for ferrule_text_release. Fails only if
 * the bytes cannot be read as ONNX.
 *
 *   {"ir_version", "opsets": {DOMAIN: VERSION}, "producer_name", "producer_version", "graph_name",
 *    "domain", "description", "metadata": {KEY: VALUE},
 *    "inputs" and "outputs": [{"name", "type", "element_type", "shape"}],
 *    "nodes", "parameters", "weight_bytes", "operators": {NAME: COUNT}, "problems": [TEXT]}
 *
 * A shape is null, or a list of sizes, names and nulls. `problems` holds everything that would
 * stop the model from loading. */
FERRULE_API ferrule_status* ferrule_source_inspect(const ferrule_source* source, char** json);

/* ---- Sessions -------------------------------------------------------------------------------- */

/** A model that is ready to run. It does not change after it is created. */
typedef struct ferrule_session ferrule_session;
typedef struct ferrule_session_options ferrule_session_options;
typedef struct ferrule_run_options ferrule_run_options;

typedef enum ferrule_optimization {
  FERRULE_OPTIMIZE_NONE = 0,  /**< The graph as it is in the file. */
  FERRULE_OPTIMIZE_BASIC = 1, /**< Constant folding and clean-up. */
  FERRULE_OPTIMIZE_ALL = 2    /**< Fusions too. The default. */
} ferrule_optimization;

FERRULE_API ferrule_status* ferrule_session_options_create(ferrule_session_options** options);
FERRULE_API void ferrule_session_options_release(ferrule_session_options* options);

/** Caps the session's share of the environment's threads. With 0, the default, it may use all. */
FERRULE_API ferrule_status* ferrule_session_options_set_threads(ferrule_session_options* options,
                                                                size_t threads);

/** Gives the session a pool of its own: of the threads set above, or as many as the environment's.
 */
FERRULE_API ferrule_status* ferrule_session_options_set_private_pool(
    ferrule_session_options* options, bool is_private);

/** How many independent operators may run at the same time: by default 1, and with 0 as many as
 * there are threads. */
FERRULE_API ferrule_status* ferrule_session_options_set_branches(ferrule_session_options* options,
                                                                 size_t most);

/** These do for one session what the environment's `never_spin` and `flush_denormals` do for all,
 * and cannot undo those. */
FERRULE_API ferrule_status* ferrule_session_options_set_never_spin(ferrule_session_options* options,
                                                                   bool never);
FERRULE_API ferrule_status* ferrule_session_options_set_flush_denormals(
    ferrule_session_options* options, bool flush);

/** Loads are cancelled and time out as runs with `run_options` do, now and after later changes. */
FERRULE_API ferrule_status* ferrule_session_options_stop_with(
    ferrule_session_options* options, const ferrule_run_options* run_options);

/** Has the load work out ferrule_session_fingerprint, which takes a pass over the weights. */
FERRULE_API ferrule_status* ferrule_session_options_set_fingerprinting(
    ferrule_session_options* options, bool wanted);

FERRULE_API ferrule_status* ferrule_session_options_set_optimization(
    ferrule_session_options* options, ferrule_optimization level);

/** Turns off one rewrite, by the name that ferrule_verify or an explanation gives it. */
FERRULE_API ferrule_status* ferrule_session_options_disable_rewrite(
    ferrule_session_options* options, const char* name);

/** Appends a provider. Each takes what it can of what the earlier ones leave, and the CPU the rest.
 *
 * `name` is "cpu"; "reference", which runs the portable kernels with no rewrites; the path of a
 * provider's library; or the NAME of a libferrule_NAME.so that is in a folder of
 * $FERRULE_PROVIDER_PATH or beside this library. onnxruntime's spellings, such as
 * "OpenVINOExecutionProvider", work too. It is loaded when a session is created. If that fails, a
 * warning is logged and the session does without it, unless it has the option "strict". */
FERRULE_API ferrule_status* ferrule_session_options_add_provider(ferrule_session_options* options,
                                                                 const char* name);

/** Sets an option of the provider that was added last: one of those for placement, which any
 * provider has (docs/offload.md), or one of its own. */
FERRULE_API ferrule_status* ferrule_session_options_set_provider_option(
    ferrule_session_options* options, const char* key, const char* value);

/** Gives a size to every input dimension that has this name, or this denotation. */
FERRULE_API ferrule_status* ferrule_session_options_fix_dimension(ferrule_session_options* options,
                                                                  const char* name, int64_t size);
FERRULE_API ferrule_status* ferrule_session_options_fix_denotation(ferrule_session_options* options,
                                                                   const char* denotation,
                                                                   int64_t size);

/** Seeds the random operators that have no seed of their own. */
FERRULE_API ferrule_status* ferrule_session_options_set_seed(ferrule_session_options* options,
                                                             int64_t seed);

/** `options` may be NULL. */
FERRULE_API ferrule_status* ferrule_session_create(ferrule_env* env, const ferrule_source* source,
                                                   const ferrule_session_options* options,
                                                   ferrule_session** session);
FERRULE_API void ferrule_session_release(ferrule_session* session);

/** An input or output as the model declares it. Fields are only ever added at the end. */
typedef struct ferrule_port {
  const char* name;
  const char* type;  /**< As ONNX spells it: "tensor(float)", "seq(tensor(int64))" */
  ferrule_kind kind; /**< For an optional, the kind of what it may hold. */
  ferrule_element_type element_type;  /**< Of the tensor, a sequence's tensors or a map's values. */
  int64_t rank;                       /**< -1 if unknown. */
  const int64_t* shape;               /**< -1 where a size is not fixed. */
  const char* const* dimension_names; /**< NULL where a dimension has no name. */
} ferrule_port;

typedef enum ferrule_port_role {
  FERRULE_INPUTS = 0,
  FERRULE_OUTPUTS = 1,
  FERRULE_DEFAULTED_INPUTS = 2 /**< Inputs that have an initializer, and so may be left out. */
} ferrule_port_role;

FERRULE_API size_t ferrule_session_port_count(const ferrule_session* session,
                                              ferrule_port_role role);

/** NULL past the last. */
FERRULE_API const ferrule_port* ferrule_session_port(const ferrule_session* session,
                                                     ferrule_port_role role, size_t index);

/** The model's own description, as JSON: {"ir_version", "opsets", "producer_name",
 * "producer_version", "graph_name", "graph_description", "domain", "description",
 * "model_version" (null if unset), "metadata": {KEY: VALUE}}. */
FERRULE_API const char* ferrule_session_metadata_json(const ferrule_session* session);

/** A hash of the nodes and weights that were loaded, external data included, by which to tell
 * whether a file has changed. It may be empty unless the options asked for it. */
FERRULE_API const char* ferrule_session_fingerprint(const ferrule_session* session);

/** The providers that the session uses, by their short names and in order. NULL past the last. */
FERRULE_API const char* ferrule_session_provider(const ferrule_session* session, size_t index);

typedef enum ferrule_report_format {
  FERRULE_REPORT_JSON = 0,
  FERRULE_REPORT_TEXT = 1,
  FERRULE_REPORT_HTML = 2 /**< One page that needs no other file. */
} ferrule_report_format;

/** Says where each node runs and why, for ferrule_text_release. docs/offload.md gives the fields.
 * Shares of work and counts of bytes are for the shapes of `inputs`. Sizes are assumed for inputs
 * that are left out, which all may be. */
FERRULE_API ferrule_status* ferrule_session_explain(const ferrule_session* session,
                                                    ferrule_report_format format,
                                                    const char* const* input_names,
                                                    const ferrule_value* const* inputs,
                                                    size_t input_count, char** report);

/* ---- Running --------------------------------------------------------------------------------- */

/** Collects the time of each step of the runs that are given it, from any number of threads. */
typedef struct ferrule_profile ferrule_profile;

FERRULE_API ferrule_status* ferrule_run_options_create(ferrule_run_options** options);
FERRULE_API void ferrule_run_options_release(ferrule_run_options* options);

/** While set, runs with these options end with FERRULE_CANCELLED. Any thread may call this at any
 * time. */
FERRULE_API void ferrule_run_options_set_cancelled(ferrule_run_options* options, bool cancelled);

/** A run with these options ends with FERRULE_CANCELLED once it has taken this long, any wait for a
 * thread included. With 0, the default, there is no limit. Any thread may call this at any time,
 * and it holds for the runs that begin later. */
FERRULE_API ferrule_status* ferrule_run_options_set_timeout(ferrule_run_options* options,
                                                            double seconds);

/** Records runs with these options in `profile`, or with NULL nowhere. */
FERRULE_API void ferrule_run_options_set_profile(ferrule_run_options* options,
                                                 ferrule_profile* profile);

/** A tensor of zeros on the device of one of the session's providers, as `ferrule_session_provider`
 * names them. Sessions of the environment that gave the provider the same options use it in place.
 * It may outlive them. */
FERRULE_API ferrule_status* ferrule_session_create_tensor(const ferrule_session* session,
                                                          const char* provider,
                                                          ferrule_element_type type,
                                                          const int64_t* shape, size_t rank,
                                                          ferrule_value** tensor);

/** Runs the model. `options` may be NULL.
 *
 * Where `outputs[i]` is NULL on entry, it receives a new value, which the caller releases and which
 * shares no memory with anything else. Otherwise it is a tensor of the result's type and shape that
 * overlaps no other input or output, and the result is written into it. Or it comes from
 * `ferrule_none_create` and becomes the result, which then stays on the device that made it. Inputs
 * and outputs may be on any device.
 *
 * Once the run has begun, other threads may release the session, the options and the values. */
FERRULE_API ferrule_status* ferrule_session_run(const ferrule_session* session,
                                                const ferrule_run_options* options,
                                                const char* const* input_names,
                                                const ferrule_value* const* inputs,
                                                size_t input_count, const char* const* output_names,
                                                ferrule_value** outputs, size_t output_count);

/** Receives the status of an asynchronous run, and releases it. */
typedef void (*ferrule_run_callback)(void* user, ferrule_status* status);

/** As ferrule_session_run, but on a thread of the session's pool, which then calls `callback`. If
 * this function fails, there is no such call.
 *
 * The array `outputs`, the tensors in it and wrapped memory must stay until then. All else may be
 * released at once. A fork leaves the run to the parent. To unload the library afterwards, keep the
 * session and the environment until the callback, and release them from another thread. */
FERRULE_API ferrule_status* ferrule_session_run_async(
    const ferrule_session* session, const ferrule_run_options* options,
    const char* const* input_names, const ferrule_value* const* inputs, size_t input_count,
    const char* const* output_names, ferrule_value** outputs, size_t output_count,
    ferrule_run_callback callback, void* user);

FERRULE_API ferrule_status* ferrule_profile_create(ferrule_profile** profile);
FERRULE_API void ferrule_profile_release(ferrule_profile* profile);

/** Totals by step, in running order, as JSON for ferrule_text_release:
 *
 *   {"runs", "seconds", "steps": [{"name", "op", "kernel", "provider", "positions", "shape",
 *                                  "calls", "seconds", "flops"}]}
 *
 * `positions` are those in the file of the nodes that the step stands for, and `shape` is that of
 * its first output. `seconds` and `flops` are sums over all calls. */
FERRULE_API ferrule_status* ferrule_profile_summary(const ferrule_profile* profile, char** json);

/** Every step of every run as a JSON array of Chrome trace events, which Perfetto opens, for
 * ferrule_text_release. Runs have "cat": "Session" and steps "cat": "Node". */
FERRULE_API ferrule_status* ferrule_profile_trace(const ferrule_profile* profile, char** json);

#ifdef __cplusplus
}
#endif

#endif /* FERRULE_FERRULE_H */
