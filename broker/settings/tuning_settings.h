#pragma once

#include "broker/settings/setting.h"

namespace baton::broker {

// Kafka's topic settings that tune mechanisms which Baton does not have. They take Kafka's values, so that
// any topic's definition can be brought over, and have no effect. The rows own their values.
SettingTable tuning_settings();

// Likewise for those that only Kafka 3 has.
SettingTable retired_tuning_settings();

}  // namespace baton::broker
