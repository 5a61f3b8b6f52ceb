#pragma once

// The whole SDK.
#include <baton/admin.h>
#include <baton/consumer.h>
#include <baton/consumer_pool.h>
#include <baton/error.h>
#include <baton/parallel_consumer.h>
#include <baton/processor.h>
#include <baton/producer.h>
#include <baton/properties.h>
#include <baton/queue_consumer.h>
#include <baton/worker_pool.h>
