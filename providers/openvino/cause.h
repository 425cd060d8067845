#pragma once

#include <exception>
#include <string>

namespace ferrule::openvino {

/// The message on one line, less the places in OpenVINO's sources that it passed through.
std::string cause_of(const std::exception& error);

}  // namespace ferrule::openvino
