#include "provider/isolation/remote_device.h"

#include <exception>
#include <new>

#include "base/error.h"

namespace ferrule::isolation {

ferrule_code reported(const ferrule_host& host, ferrule_call* call,
                      FunctionRef<void()> body) noexcept {
  try {
    body();
    return FERRULE_OK;
  } catch (const Error& error) {
    return host.fail(call, static_cast<ferrule_code>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return host.fail(call, FERRULE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return host.fail(call, FERRULE_FAILED, error.what());
  }
}

ferrule_code forwarded(RemoteDevice& device, ferrule_call* call,
                       FunctionRef<void(Exchange&)> body) noexcept {
  return reported(device.host, call, [&] {
    Exchange exchange(device.helper, *call);
    body(exchange);
  });
}

}  // namespace ferrule::isolation
