#pragma once

#include <string_view>

namespace ferrule::media {

/// The EXIF orientation of a JPEG or PNG file, from 1 to 8. Missing or damaged metadata gives 1,
/// which means that the pixels are stored upright.
int exif_orientation(std::string_view file);

}  // namespace ferrule::media
