#pragma once

#include "fabia/array.hpp"
#include "fabia/bit_table.hpp"
#include "fabia/data.hpp"
#include "fabia/device.hpp"
#include "fabia/errors.hpp"
#include "fabia/group.hpp"
#include "fabia/labels.hpp"
#include "fabia/model.hpp"
#include "fabia/relational.hpp"
#include "fabia/stream.hpp"
#include "fabia/trainer.hpp"
