"""One MQTT message for each event, at QoS 1.

It uses paho itself, since aiomqtt drops the reason in an acknowledgement: a refused message would count as delivered.
"""

import json
import secrets
import socket
import time
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from dave.schema.webhook import DEFAULT_TOPIC, Webhook
from dave.workers.delivery.channel import MAY_BLAME_THE_EVENT, TIMEOUT_SECONDS, DeliveryError, check_address, tls

_CONNECT = 0
"""Stands for the connection among the ids of messages, which start at 1."""
_IN_FLIGHT = 10
"""Unacknowledged messages. Brokers hang up on a client that exceeds their limit, and HiveMQ's is 10."""
_KEEPALIVE_SECONDS = 30


class MqttChannel:
    def __init__(self, webhook: Webhook) -> None:
        self._webhook, self._topic = webhook, webhook.topic or DEFAULT_TOPIC
        self._client: Client | None = None
        self._answers: dict[int, ReasonCode] = {}

    def send(self, events: Sequence[str]) -> Iterator[str]:
        client = self._client or self._connect()
        if client.loop(0):
            raise DeliveryError("the connection broke")
        for start in range(0, len(events), _IN_FLIGHT):
            window = events[start : start + _IN_FLIGHT]
            ids = [client.publish(self._topic_of(event), event, qos=1).mid for event in window]
            for message_id, event in zip(ids, window, strict=True):
                self._await(client, message_id, "the message")
                yield event

    def _topic_of(self, event: str) -> str:
        """A gap has no camera, and no camera is named `_`."""
        return self._topic.format_map({"camera": "_", **json.loads(event)})

    def _connect(self) -> Client:
        check_address(self._webhook.url)
        url, protocol = urlsplit(self._webhook.url), MQTTv311 if self._webhook.mqtt_version == "3.1.1" else MQTTv5
        # Never the same name twice: a broker throws out the older of two namesakes. 23 characters suit all of them.
        name = f"dave{secrets.token_hex(8)}"
        self._client = client = Client(CallbackAPIVersion.VERSION2, name, protocol=protocol, reconnect_on_failure=False)
        client.on_connect = lambda _client, _data, _flags, reason, _more: self._answers.update({_CONNECT: reason})
        client.on_publish = lambda _client, _data, message_id, reason, _more: self._answers.update({message_id: reason})
        client.connect_timeout = TIMEOUT_SECONDS
        if login := self._webhook.login:
            client.username_pw_set(login[0], login[1] or None)
        if secure := url.scheme == "mqtts":
            client.tls_set_context(tls())
        client.connect(url.hostname or "", url.port or (8883 if secure else 1883), _KEEPALIVE_SECONDS)
        if isinstance(connection := client.socket(), socket.socket):  # Or each window would wait 40 ms.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._await(client, _CONNECT, "the connection")
        return client

    def _await(self, client: Client, message_id: int, what: str) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while message_id not in self._answers:
            if time.monotonic() > deadline:
                raise TimeoutError
            if client.loop(1) and message_id not in self._answers:
                raise DeliveryError(f"it hung up instead of answering {what}; check the scheme, port and login")
        if (reason := self._answers.pop(message_id)).is_failure:
            patience = 0 if message_id == _CONNECT else MAY_BLAME_THE_EVENT
            raise DeliveryError(f"the broker refused {what}: {reason}", patience=patience)

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
        self._client, self._answers = None, {}
