// ferrule._audio: recordings as the samples that a transcriber takes.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "media/audio/audio_file.h"
#include "python/native/interpreter.h"

namespace ferrule::python {
namespace {

using Frames = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

template <typename Make>
nb::bytes samples_from(const Make& make) {
  const std::span<const float> samples = [&] {
    const WithoutGil released;
    return make();
  }();
  return nb::bytes(samples.data(), samples.size_bytes());
}

void open_file(media::AudioFile* self, nb::handle path) {
  const std::string name = Utf8(path).c_str();
  const WithoutGil released;
  new (self) media::AudioFile(name);
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_audio, module) {
  nb::class_<media::AudioFile>(module, "AudioFile")
      .def("__init__", &open_file)
      .def("read", [](media::AudioFile& self) { return samples_from([&] { return self.read(); }); })
      .def("damage", [](const media::AudioFile& self) { return to_str(self.damage()); });

  nb::class_<media::Resampler>(module, "Resampler")
      .def(nb::init<double, size_t>())
      .def("convert", [](media::Resampler& self, const Frames& frames) {
        return samples_from([&] { return self.convert({frames.data(), frames.size()}); });
      });
}

}  // namespace ferrule::python
