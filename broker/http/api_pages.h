#pragma once

#include "broker/http/routes.h"

// The routes of the HTTP API, as openapi.json describes them.
namespace baton::broker::http_door {

void publish_records(const Visit& visit, Reply done);
void read_records(const Visit& visit, Reply done);
void search_records(const Visit& visit, Reply done);
void receive_jobs(const Visit& visit, Reply done);
void acknowledge_jobs(const Visit& visit, Reply done);

}  // namespace baton::broker::http_door
