#include "runtime/frame.h"

#include "graph/transfer.h"

namespace ferrule {

const Datum& Slot::on(const Device& device) {
  if (datum_.kind() != Kind::kTensor || &device_of(datum_.tensor()) == &device) {
    return datum_;
  }
  shared();
  const Tensor* source = &datum_.tensor();
  for (const Datum& copy : *copies_) {
    const Device& place = device_of(copy.tensor());
    if (&place == &device) {
      return copy;
    }
    source = place.uses_host_memory() ? &copy.tensor() : source;
  }
  return copies_->emplace_front(on_device(*source, device));
}

Slot Slot::shared() {
  if (copies_ == nullptr) {
    copies_ = std::make_shared<std::forward_list<Datum>>();
  }
  return *this;
}

}  // namespace ferrule
