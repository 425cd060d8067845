#include "common/failure.h"

#include <new>

namespace ferrule {

ferrule_code guarded(const ferrule_host& host, ferrule_call* call,
                     FunctionRef<void()> body) noexcept {
  try {
    body();
    return FERRULE_OK;
  } catch (const Failure& failure) {
    return host.fail(call, failure.code(), failure.what());
  } catch (const std::bad_alloc&) {
    return host.fail(call, FERRULE_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return host.fail(call, FERRULE_FAILED, error.what());
  } catch (...) {
    return host.fail(call, FERRULE_FAILED, "it met an exception of an unknown type");
  }
}

void check_cancelled(const ferrule_host& host, ferrule_call* call) {
  if (host.cancelled(call)) {
    throw Failure(FERRULE_CANCELLED, "the caller gave up");
  }
}

}  // namespace ferrule
