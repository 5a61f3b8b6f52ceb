#include "broker/settings/feature_level.h"

namespace baton::broker {

NodeRelease NodeRelease::current() { return {BATON_VERSION, kSupportedLevel}; }

}  // namespace baton::broker
