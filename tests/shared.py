"""The reference material beside the checkout, which may not be redistributed with it."""

import json
from pathlib import Path

import pytest

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"

needs_reference = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="the peers' reference values (../shared/reference) are absent"
)


def reference_json(path, default=()):
    """A reference file's content, or `default` so that parametrized tests are still collected."""
    file = REFERENCE / path
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else default


def assert_rate(successes, runs, nominal):
    """A simulated rate lies within 3.5 binomial standard errors of its nominal value."""
    assert runs >= 200
    assert abs(successes / runs - nominal) <= 3.5 * (nominal * (1 - nominal) / runs) ** 0.5
