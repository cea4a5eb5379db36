"""Settings for tests against a real model server on loopback.

GOLDEN_TEST_MODEL_URL is the server's URL, and GOLDEN_TEST_MODEL is the model name.
"""

import os

import pytest

MODEL_URL = os.environ.get("GOLDEN_TEST_MODEL_URL")
MODEL_NAME = os.environ.get("GOLDEN_TEST_MODEL", "default")
requires_model_server = pytest.mark.skipif(not MODEL_URL, reason="GOLDEN_TEST_MODEL_URL is not set")
