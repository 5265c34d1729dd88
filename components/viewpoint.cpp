#include "catkit/components/viewpoint.hpp"

namespace catkit {

int Viewpoint::task_ = 0;

}  // namespace catkit
