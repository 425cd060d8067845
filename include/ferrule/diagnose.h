/* Tools that find out what is wrong: with a provider's set-up, with the provider, or with a model's
 * results. The conventions are those of ferrule.h.
 *
 * Each tool gives a diagnosis. Finding a fault is a success: a status is returned only if the tool
 * could not do its work, as for a wrong option, a damaged model or inputs that do not suit it.
 */
#ifndef FERRULE_DIAGNOSE_H
#define FERRULE_DIAGNOSE_H

#include "ferrule/ferrule.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ferrule_diagnosis ferrule_diagnosis;

FERRULE_API void ferrule_diagnosis_release(ferrule_diagnosis* diagnosis);

/** Whether nothing was found wrong. */
FERRULE_API bool ferrule_diagnosis_passed(const ferrule_diagnosis* diagnosis);

/** As JSON, or as lines of text that each end in a newline. NULL for another format. */
FERRULE_API const char* ferrule_diagnosis_report(const ferrule_diagnosis* diagnosis,
                                                 ferrule_report_format format);

/* ---- Providers ------------------------------------------------------------------------------- */

/** Loads and opens the providers of `options`, with their own options. If it has none or is NULL,
 * those are all that are built in or installed. It passes if all are usable.
 *
 *   {"providers": [{"name", "path", "description", "usable", "problem", "device",
 *                   "devices": [TEXT], "host_memory", "static_shapes", "fusions": [OPERATOR]}]}
 *
 * `device` names the one that was opened, and `devices` are the values that the option "device" may
 * have here. `problem` says why it is unusable. What is unknown or does not apply is null. */
FERRULE_API ferrule_status* ferrule_describe_providers(ferrule_env* env,
                                                       const ferrule_session_options* options,
                                                       ferrule_diagnosis** diagnosis);

/** Runs the conformance kit on the provider of `options`, which must have exactly one. It passes if
 * no check fails and the provider claims at least one of the kit's graphs.
 *
 *   {"provider", "passed", "summary", "counts": {"passed", "failed", "declined", "skipped"},
 *    "checks": [{"group", "name", "result", "detail"}]}
 *
 * The groups are "set-up", "memory", "operators", "capture", "threads" and "lifetime". A `result`
 * is one of the keys of `counts`, and `detail` gives the reason for any but "passed". */
FERRULE_API ferrule_status* ferrule_check_provider(ferrule_env* env,
                                                   const ferrule_session_options* options,
                                                   ferrule_diagnosis** diagnosis);

/* ---- Results --------------------------------------------------------------------------------- */

/** Tolerances that float32 rounding stays within for most models. */
#define FERRULE_VERIFY_RTOL 1e-3
#define FERRULE_VERIFY_ATOL 1e-4

/** Fields are only ever added at the end. */
typedef struct ferrule_verify_options {
  size_t struct_size; /**< sizeof(ferrule_verify_options) */
  const char* const* input_names;
  const ferrule_value* const* inputs;
  size_t input_count;
  /** Another runtime's results, if any: at least one output, and any inner tensors. */
  const char* const* expected_names;
  const ferrule_value* const* expected;
  size_t expected_count;
  /** A float matches if |actual - expected| <= atol + rtol * |expected|. Zero means zero. Other
   * elements must be equal, and NaN matches NaN. */
  double rtol;
  double atol;
} ferrule_verify_options;

/** Runs a model as `options` say, which may be NULL, and compares its outputs with those of
 * `reference`, or with the expected ones. If they differ, it looks for the cause.
 *
 *   {"passed", "verdict", "summary", "against": "reference" or "expected", "rtol", "atol",
 *    "providers": [{"name", "nodes", "problem"}], "error",
 *    "outputs": [{"name", "matches", "largest_difference", "detail"}],
 *    "finding": null or {"kind", "description", "provider", "rewrite", "node", "nodes": [NODE],
 *                        "own_error", "is_rounding", "amplifier",
 *                        "remedy": null or {"provider", "option", "value", "confirmed"},
 *                        "minimal_model": null or {"nodes", "inputs": [NAME], "detail"}},
 *    "notes": [TEXT], "loads"}
 *
 * A node is {"position", "name", "op"}. docs/verify.md explains the verdicts and the findings. */
FERRULE_API ferrule_status* ferrule_verify(ferrule_env* env, const ferrule_source* source,
                                           const ferrule_session_options* options,
                                           const ferrule_verify_options* verify_options,
                                           ferrule_diagnosis** diagnosis);

/** The bytes of a small ONNX model that was seen to show the finding, or NULL if there is none. */
FERRULE_API const void* ferrule_diagnosis_model(const ferrule_diagnosis* diagnosis, size_t* size);

/** How many inputs that model takes. */
FERRULE_API size_t ferrule_diagnosis_input_count(const ferrule_diagnosis* diagnosis);

/** One of the inputs on which it shows the finding. The diagnosis owns the name. */
FERRULE_API ferrule_status* ferrule_diagnosis_input(const ferrule_diagnosis* diagnosis,
                                                    size_t index, const char** name,
                                                    ferrule_value** input);

#ifdef __cplusplus
}
#endif

#endif /* FERRULE_DIAGNOSE_H */
