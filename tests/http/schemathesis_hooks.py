"""Replaces valid values whose fate depends on the node's clock or past, which no schema can describe."""

import uuid

import schemathesis


def shrink(holder, name, most, modulus):
    value = holder.get(name) if isinstance(holder, dict) else None
    if type(value) in (int, float) and 0 <= value <= most:
        holder[name] = value % modulus


@schemathesis.hook
def before_call(context, case, kwargs):
    body = case.body if isinstance(case.body, dict) else {}
    # A long poll would only make the test slow.
    shrink(body, "wait_ms", 30_000, 10)
    if str((case.query or {}).get("wait_ms")).isdecimal() and int(case.query["wait_ms"]) <= 30_000:
        case.query["wait_ms"] = 1
    # A topic refuses times in the future, a search any cursor but its own, and a publish a key that was used.
    for record in body["records"] if isinstance(body.get("records"), list) else []:
        shrink(record, "timestamp", 2**63 - 1, 10**12)
    if isinstance(body.get("cursor"), str):
        body["cursor"] = None
    if 0 < len(str((case.headers or {}).get("Idempotency-Key", ""))) <= 255:
        case.headers["Idempotency-Key"] = str(uuid.uuid4())
