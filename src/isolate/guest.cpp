#include "isolate/guest.h"

#include <bit>
#include <cstdio>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/process.h"
#include "provider/library.h"

namespace ferrule::isolation {
namespace {

/// An argument, as the kind of pointer that a function takes.
struct Pointer {
  template <typename T>
  operator T*() const {
    return std::bit_cast<T*>(word);
  }

  Word word;
};

/// Calls a function that makes an object, which becomes the first result.
template <typename T, typename Make>
ferrule_code give_object(Answer& answer, const Make& make) {
  T* object = nullptr;
  const ferrule_code code = make(&object);
  answer.results[0] = reinterpret_cast<Word>(object);
  return code;
}

void add_texts(Answer& answer, const char* const* texts) {
  for (; texts != nullptr && *texts != nullptr; ++texts) {
    answer.texts.emplace_back(*texts);
  }
}

}  // namespace

Guest::Guest(std::string library, const Logger& logger, size_t threads)
    : library_(std::move(library)), host_(host_services(logger, threads)) {}

Word Guest::share(const Descriptor& memory, size_t bytes) {
  SharedMemory mapped(memory, bytes);
  const auto address = reinterpret_cast<Word>(mapped.data());
  const std::lock_guard lock(mutex_);
  shared_.emplace(address, std::move(mapped));
  return address;
}

void Guest::unshare(Word address) {
  const std::lock_guard lock(mutex_);
  shared_.erase(address);
}

void Guest::load(Answer& answer) {
  table_ = load_provider_library(library_);
  answer.texts = {table_.name, table_.description != nullptr ? table_.description : ""};
  const auto note = [&](Capability capability, bool is_there) {
    answer.results[0] |= is_there ? capability : Word{0};
  };
  note(kHasMemory, missing_memory_functions(table_).empty());
  note(kCaptures, table_.capture && table_.replay && table_.release_capture);
  note(kListsDevices, table_.list_devices != nullptr);
}

ferrule_code Guest::open(const Words& arguments, ferrule_call& call, Answer& answer) {
  ferrule_device_info info{.struct_size = sizeof(info)};
  const ferrule_code code = table_.open(&host_, &call, Pointer{arguments[0]}, Pointer{arguments[1]},
                                        arguments[2], &info, &device_);
  if (code == FERRULE_OK) {
    answer.results = {info.flags, info.alignment, info.largest_buffer, info.onnx_form};
    answer.texts = {info.name != nullptr ? info.name : table_.name};
    add_texts(answer, info.fusions);
  }
  return code;
}

ferrule_code Guest::serve(const Request& request, const Descriptor& attached, ferrule_call& call,
                          Answer& answer) {
  const Words& words = request.arguments;
  const auto pointer = [&](size_t index) { return Pointer{words[index]}; };
  const auto place = [&](size_t index) { return ferrule_place{pointer(index), words[index + 1]}; };
  switch (request.operation) {
    case Operation::kShare: answer.results[0] = share(attached, words[0]); return FERRULE_OK;
    case Operation::kUnshare: unshare(words[0]); return FERRULE_OK;
    case Operation::kLoad:
      record_status_in(*std::bit_cast<std::atomic<int>*>(words[0]));
      load(answer);
      return FERRULE_OK;
    case Operation::kOpen: return open(words, call, answer);
    case Operation::kClose: {
      const ferrule_code code = table_.close(device_, &call);
      std::fflush(nullptr);  // The process is about to be killed.
      return code;
    }
    case Operation::kListDevices:
      add_texts(answer, table_.list_devices(device_));
      return FERRULE_OK;
    case Operation::kClaim: {
      const ferrule_graph* graph = pointer(0);
      answer.refusals.resize(graph->node_count);
      call.refusals = answer.refusals;
      return table_.claim(device_, &call, graph);
    }
    case Operation::kCompile:
      return give_object<ferrule_executable>(
          answer, [&](auto** made) { return table_.compile(device_, &call, pointer(0), made); });
    case Operation::kReleaseExecutable: return table_.release_executable(pointer(0), &call);
    case Operation::kBind:
      return give_object<ferrule_instance>(answer, [&](auto** made) {
        return table_.bind(pointer(0), &call, pointer(1), words[2], &answer.results[1], made);
      });
    case Operation::kReleaseInstance: return table_.release_instance(pointer(0), &call);
    case Operation::kRun: return table_.run(pointer(0), &call, pointer(1));
    case Operation::kAllocate:
      return give_object<void>(
          answer, [&](auto** made) { return table_.allocate(device_, &call, words[0], made); });
    case Operation::kReleaseBuffer: return table_.release_buffer(device_, &call, pointer(0));
    case Operation::kUpload: return table_.upload(device_, &call, place(0), pointer(2), words[3]);
    case Operation::kDownload:
      return table_.download(device_, &call, pointer(2), place(0), words[3]);
    case Operation::kCopy: return table_.copy(device_, &call, place(0), place(2), words[4]);
    case Operation::kZero: return table_.zero(device_, &call, place(0), words[2]);
    case Operation::kWait: return table_.wait(device_, &call);
    case Operation::kCapture:
      return give_object<ferrule_capture>(
          answer, [&](auto** made) { return table_.capture(pointer(0), &call, pointer(1), made); });
    case Operation::kReplay: return table_.replay(pointer(0), &call);
    case Operation::kReleaseCapture: return table_.release_capture(pointer(0), &call);
  }
  fail(ErrorCode::kFailed, "there is no operation {}", static_cast<Word>(request.operation));
}

}  // namespace ferrule::isolation
