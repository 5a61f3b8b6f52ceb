#pragma once

// The whole SDK.
#include <baton/admin.h>
#include <baton/consumer.h>
#include <baton/error.h>
#include <baton/producer.h>
#include <baton/properties.h>
