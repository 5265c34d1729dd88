#include "catkit/components/support/viewpoint.hpp"

namespace catkit {

int Viewpoint::task_ = 0;

}  // namespace catkit
