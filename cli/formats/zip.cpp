#include "cli/formats/zip.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <algorithm>
#include <memory>

#include "cli/core/failure.h"

namespace ferrule::cli {
namespace {

constexpr size_t kBlock = 1 << 20;
constexpr size_t kLongestName = UINT16_MAX;

/// A file in memory, as minizip sees one. It is either read or written.
struct MemoryFile {
  std::string_view contents;
  std::string written;
  size_t position = 0;

  static MemoryFile& from(void* stream) { return *static_cast<MemoryFile*>(stream); }

  zlib_filefunc64_def functions() {
    return {.zopen64_file = [](void* self, const void*, int) { return self; },
            .zread_file = read,
            .zwrite_file = write,
            .ztell64_file = [](void* self, void*) -> ZPOS64_T { return from(self).position; },
            .zseek64_file = seek,
            .zclose_file = [](void*, void*) { return 0; },
            .zerror_file = [](void*, void*) { return 0; },
            .opaque = this};
  }

  static uLong read(void* self, void* /*stream*/, void* target, uLong size) {
    MemoryFile& file = from(self);
    const size_t count = file.contents.copy(static_cast<char*>(target), size, file.position);
    file.position += count;
    return count;
  }

  static uLong write(void* self, void* /*stream*/, const void* source, uLong size) {
    MemoryFile& file = from(self);
    try {
      file.written.replace(file.position, size, static_cast<const char*>(source), size);
    } catch (const std::bad_alloc&) {
      return 0;
    }
    file.contents = file.written;
    file.position += size;
    return size;
  }

  static long seek(void* self, void* /*stream*/, ZPOS64_T offset, int origin) {
    MemoryFile& file = from(self);
    if (origin != ZLIB_FILEFUNC_SEEK_SET) {
      offset += origin == ZLIB_FILEFUNC_SEEK_END ? file.contents.size() : file.position;
    }
    if (offset > file.contents.size()) {
      return -1;
    }
    file.position = offset;
    return 0;
  }
};

void check_read(bool succeeded) {
  if (!succeeded) {
    fail("the archive is damaged or cut off");
  }
}

ZipMember read_member(unzFile archive) {
  constexpr uLong kEncrypted = 1;
  unz_file_info64 info{};
  ZipMember member{.name = std::string(kLongestName, '\0')};
  check_read(unzGetCurrentFileInfo64(archive, &info, member.name.data(), member.name.size(),
                                     nullptr, 0, nullptr, 0) == UNZ_OK);
  member.name.resize(info.size_filename);
  if ((info.flag & kEncrypted) != 0 ||
      (info.compression_method != 0 && info.compression_method != Z_DEFLATED)) {
    fail("\"{}\" is encrypted, or compressed otherwise than by numpy.savez_compressed",
         member.name);
  }

  // The stated size may be false, so memory grows only with what really arrives.
  check_read(unzOpenCurrentFile(archive) == UNZ_OK);
  std::string block(kBlock, '\0');
  while (const int count = unzReadCurrentFile(archive, block.data(), kBlock)) {
    check_read(count > 0);
    member.bytes.append(block, 0, count);
  }
  check_read(unzCloseCurrentFile(archive) == UNZ_OK &&
             member.bytes.size() == info.uncompressed_size);
  return member;
}

bool write_member(zipFile archive, const ZipMember& member) {
  constexpr uLong kUtf8Name = 1 << 11;
  if (member.name.size() > kLongestName) {
    fail("a name of {} bytes is too long for an archive", member.name.size());
  }
  const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  const int zip64 = member.bytes.size() >= UINT32_MAX ? 1 : 0;
  int status = zipOpenNewFileInZip4_64(archive, member.name.c_str(), &info, nullptr, 0, nullptr, 0,
                                       nullptr, 0, 0, 0, 0, 0, 0, nullptr, 0, 0, kUtf8Name, zip64);
  for (size_t at = 0; status == ZIP_OK && at < member.bytes.size(); at += kBlock) {
    status =
        zipWriteInFileInZip(archive, &member.bytes[at], std::min(kBlock, member.bytes.size() - at));
  }
  return status == ZIP_OK && zipCloseFileInZip(archive) == ZIP_OK;
}

}  // namespace

std::vector<ZipMember> read_zip(std::string_view archive) {
  std::vector<ZipMember> members;
  if (archive.starts_with("PK\5\6")) {  // It has no members, and minizip cannot open it.
    return members;
  }
  MemoryFile file{.contents = archive};
  zlib_filefunc64_def functions = file.functions();
  const std::unique_ptr<void, int (*)(unzFile)> reader(unzOpen2_64("", &functions), unzClose);
  check_read(reader != nullptr);
  int status = unzGoToFirstFile(reader.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(reader.get())) {
    members.push_back(read_member(reader.get()));
  }
  check_read(status == UNZ_END_OF_LIST_OF_FILE);
  return members;
}

std::string encode_zip(const std::vector<ZipMember>& members) {
  MemoryFile file;
  zlib_filefunc64_def functions = file.functions();
  const auto close = [](zipFile archive) { return zipClose(archive, nullptr); };
  std::unique_ptr<void, decltype(close)> writer(
      zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions), close);
  const auto write = [&](const ZipMember& member) { return write_member(writer.get(), member); };
  if (writer == nullptr || !std::all_of(members.begin(), members.end(), write) ||
      close(writer.release()) != ZIP_OK) {
    throw std::bad_alloc();  // Writing to memory fails in no other way.
  }
  return std::move(file.written);
}

}  // namespace ferrule::cli
