#pragma once

#include "lanes/intrinsics.hpp"

#include <Eigen/Core>
