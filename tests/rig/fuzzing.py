"""Requests that Schemathesis generates from our OpenAPI document, sent to an API that has records but no workers.

Only a camera test can make such an API connect, and every `url` is replaced by that of a server of our own.
"""

import json
import random
import re
from collections import Counter
from contextlib import closing, suppress
from typing import NamedTuple
from urllib.parse import quote

import httpx
import hypothesis
import requests
import schemathesis
from hypothesis.errors import Unsatisfiable
from schemathesis.core.control import SkipTest
from tests.rig.receivers import Receiver
from tests.rig.traffic import RULES, Road, down

from dave.api.app import create_app

_CAMERA_BODY = [("PUT", "/v1/cameras/spare"), ("PATCH", "/v1/cameras/spare"), ("POST", "/v1/cameras/test")]
_ALSO_TO = {"/v1/cameras": _CAMERA_BODY, "/v1/webhooks": [("PATCH", "/v1/webhooks/hook")]}
"""These routes take any object in the document, and the fields of the POST in fact."""
_AS_PROMISED = re.compile(r"no picture; camera|not working: (ingest|aln|recorder|notifier|jobs)")
"""The 503s of a snapshot and of /readyz."""


class Request(NamedTuple):
    method: str
    template: str
    path: str
    query: str
    content_type: str | None
    body: bytes


def _as_request(case):
    fields = case.as_transport_kwargs(base_url="http://127.0.0.1")
    sent = requests.Request(**{name: fields[name] for name in fields if name not in ("auth", "cookies")}).prepare()
    path, _, query = sent.path_url.partition("?")
    body = sent.body.encode() if isinstance(sent.body, str) else sent.body or b""
    return Request(case.method, case.path, path, query, sent.headers.get("Content-Type"), body)


def generate(examples, seed):
    """So many that fit the document and so many that do not, for each operation."""
    found = []
    for operation in schemathesis.openapi.from_dict(create_app(None).openapi()).get_all_operations():
        for mode in schemathesis.GenerationMode:

            @hypothesis.seed(seed)
            @hypothesis.settings(
                max_examples=examples,
                phases=[hypothesis.Phase.generate],
                suppress_health_check=list(hypothesis.HealthCheck),
                deadline=None,
                database=None,
            )
            @hypothesis.given(operation.ok().as_strategy(generation_mode=mode))
            def collect(case):
                with suppress(UnicodeError, requests.exceptions.InvalidJSONError):  # No client could send it.
                    found.append(_as_request(case))

            with suppress(Unsatisfiable, SkipTest):  # A route that takes nothing has no wrong input.
                collect()
    return found


def _pinned(request, url):
    """The body is read as the API would read it, so no spelling of `url` gets past."""
    try:
        fields = json.loads(request.body)
    except ValueError:
        return request
    if not isinstance(fields, dict) or not ("url" in fields or request.template in _ALSO_TO):
        return request
    return request._replace(body=json.dumps(fields | {"url": url, "enabled": False}).encode())


def _variants(request, real, chance):
    """Most generated requests stop at an unknown id or at their first bad parameter, so these go further."""
    yield request
    ids = real | ({"camera_id": "spare", "vehicle_id": "none"} if request.method in ("DELETE", "PUT", "PATCH") else {})
    path = re.sub(r"{(\w+)}", lambda name: quote(ids.get(name[1], "1"), safe=""), request.template)
    parameters = request.query.split("&")
    query = "&".join(chance.sample(parameters, min(len(parameters), chance.randint(1, 2))))
    if (path, query) != (request.path, request.query):
        yield request._replace(path=path, query=query)
    with suppress(ValueError, TypeError, AttributeError):
        fields = list(json.loads(request.body).items())
        few = json.dumps(dict(chance.sample(fields, min(len(fields), 2)))).encode()
        yield request._replace(path=path, query="", body=few)
        for method, other in _ALSO_TO.get(request.template, ()):
            yield request._replace(method=method, path=other, body=few)


def fuzz(site, api, generated, seed):
    """Returns how often each status came, and the requests that the API failed at."""
    statuses, failures, chance = Counter(), [], random.Random(seed)
    with closing(Receiver()) as own:
        road = Road(site.database, **RULES).watch(0, 8, down(0), down(3, 0.4))
        real = {"camera_id": "gate", "webhook_id": "hook", "vehicle_id": road.events("vehicle.exited")[0].vehicle.id}
        api.http.patch("/v1/cameras/gate", json={"url": own.url, "enabled": False}).raise_for_status()
        api.add("spare", own.url, enabled=False)
        api.http.post("/v1/webhooks", json={"id": "hook", "url": own.url}).raise_for_status()
        for variant in sorted((each for one in generated for each in _variants(one, real, chance)), key=_deletes):
            request = _pinned(variant, own.url)
            target = httpx.URL(api.url).copy_with(raw_path=f"{request.path}?{request.query}".encode())
            # The server hangs up after a 500, which the next request must not meet.
            headers = {"Connection": "close"} | ({"Content-Type": request.content_type} if request.content_type else {})
            reply = api.http.request(request.method, target, content=request.body, headers=headers)
            statuses[reply.status_code] += 1
            if reply.status_code >= 500 and not _AS_PROMISED.search(reply.text):
                failures.append((request, reply.status_code, reply.text))
        assert {each["url"] for kind in ("cameras", "webhooks") for each in api.get(f"/v1/{kind}")["items"]} <= {
            own.url
        }
    return statuses, failures


def _deletes(request):
    return request.method == "DELETE"
