#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>

#include "api/boundary.h"

/// One allocation: the message follows the struct.
struct ferrule_status {
  ferrule_code code;
  const char* message;
};

namespace ferrule {
namespace {

/// Stands in when not even a status can be allocated.
constinit ferrule_status out_of_memory{FERRULE_OUT_OF_MEMORY, "out of memory"};

ferrule_status* make_status(ferrule_code code, const char* message) noexcept {
  const size_t length = std::strlen(message) + 1;
  auto* status = static_cast<ferrule_status*>(std::malloc(sizeof(ferrule_status) + length));
  if (status == nullptr) {
    return &out_of_memory;
  }
  *status = {code, static_cast<const char*>(std::memcpy(status + 1, message, length))};
  return status;
}

}  // namespace

ferrule_status* guarded(FunctionRef<void()> body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    return make_status(static_cast<ferrule_code>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::length_error&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return make_status(FERRULE_FAILED, error.what());
  } catch (...) {
    return make_status(FERRULE_FAILED, "an unknown exception was thrown");
  }
}

char* give_text(const std::string& text) {
  char* copy = new char[text.size() + 1];
  return static_cast<char*>(std::memcpy(copy, text.c_str(), text.size() + 1));
}

}  // namespace ferrule

ferrule_code ferrule_status_code(const ferrule_status* status) {
  return status != nullptr ? status->code : FERRULE_OK;
}

const char* ferrule_status_message(const ferrule_status* status) {
  return status != nullptr ? status->message : "";
}

void ferrule_status_release(ferrule_status* status) {
  if (status != &ferrule::out_of_memory) {
    std::free(status);
  }
}

void ferrule_text_release(char* text) {
  delete[] text;
}
