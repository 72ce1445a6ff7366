"""Sending events to webhooks and MQTT brokers."""
