"""Prints the API's description, from which the dashboard's types are made. No service need be running."""

import json

from dave.api.app import create_app

print(json.dumps(create_app(None).openapi()))
