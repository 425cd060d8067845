/* Classifies a handwritten digit through the C API.
 *
 *   $ classify_c examples/digits/model.onnx < examples/digits/sample.txt
 *
 * Standard input holds 8 x 8 numbers, from 0 for paper to 255 for ink.
 */
#include <stdio.h>
#include <stdlib.h>

#include "ferrule/ferrule.h"

enum { kSide = 8, kPixels = kSide * kSide };

static ferrule_status* load(const char* path, ferrule_session** session) {
  ferrule_env* env = NULL;
  ferrule_source* source = NULL;

  ferrule_status* status = ferrule_env_create(NULL, &env);
  if (status == NULL) {
    status = ferrule_source_from_path(path, &source);
  }
  if (status == NULL) {
    status = ferrule_session_create(env, source, NULL, session);
  }

  /* The session keeps alive whatever it needs of these, and releasing NULL does nothing. */
  ferrule_source_release(source);
  ferrule_env_release(env);
  return status;
}

static ferrule_status* run(const ferrule_session* session, float pixels[kPixels],
                           ferrule_value** output) {
  /* The tensor refers to the pixels and does not copy them. */
  const int64_t shape[] = {1, 1, kSide, kSide};
  ferrule_value* image = NULL;
  ferrule_status* status =
      ferrule_tensor_wrap(FERRULE_FLOAT32, shape, 4, pixels, kPixels * sizeof(float), &image);

  if (status == NULL) {
    const char* input_names[] = {"image"};
    const ferrule_value* inputs[] = {image};
    const char* output_names[] = {"probabilities"};
    status = ferrule_session_run(session, NULL, input_names, inputs, 1, output_names, output, 1);
  }
  ferrule_value_release(image);
  return status;
}

static void print_best(const ferrule_value* output) {
  const float* probabilities = ferrule_tensor_data(output);
  size_t best = 0;
  for (size_t digit = 1; digit < ferrule_tensor_element_count(output); ++digit) {
    if (probabilities[digit] > probabilities[best]) {
      best = digit;
    }
  }
  printf("digit %zu, probability %.3f\n", best, probabilities[best]);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: classify_c MODEL < PIXELS\n", stderr);
    return 2;
  }

  float pixels[kPixels];
  for (int index = 0; index < kPixels; ++index) {
    if (scanf("%f", &pixels[index]) != 1) {
      fprintf(stderr, "expected %d numbers on standard input, and got %d\n", kPixels, index);
      return EXIT_FAILURE;
    }
    pixels[index] /= 255;
  }

  ferrule_session* session = NULL;
  ferrule_value* output = NULL;
  ferrule_status* status = load(argv[1], &session);
  if (status == NULL) {
    status = run(session, pixels, &output);
  }

  const int exit_status = status == NULL ? EXIT_SUCCESS : EXIT_FAILURE;
  if (status == NULL) {
    print_best(output);
  } else {
    fprintf(stderr, "%s\n", ferrule_status_message(status));
  }
  ferrule_status_release(status);
  ferrule_value_release(output);
  ferrule_session_release(session);
  return exit_status;
}
