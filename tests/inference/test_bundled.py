"""Choosing between the programs that a wheel carries and a build."""

import json

import numpy as np
import pytest

from occstan.inference import engines
from occstan.inference.toolchain import build, bundled

V3, V4 = "x86-64-v3", "x86-64-v4"


@pytest.fixture
def cpu(tmp_path, monkeypatch):
    """In a wheel for two levels, set the features that NumPy reports."""
    manifest = [{"cpu": cpu, "version": "2.99.0"} for cpu in (V4, V3)]
    (tmp_path / bundled.MANIFEST).write_text(json.dumps(manifest))
    monkeypatch.setattr(bundled, "FOLDER", tmp_path)
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setattr(build, "_build", lambda paths, _: [f"built {path.stem}" for path in paths])

    def having(*found):
        simd = {"baseline": ["X86_V2"]} | ({"found": found} if found else {})
        monkeypatch.setattr(np, "show_config", lambda mode: {"SIMD Extensions": simd})

    return having


@pytest.mark.parametrize(
    ("features", "level"),
    [
        (["X86_V3"], V3),
        (["X86_V3", "X86_V4", "AVX512_ICL"], V4),
        (["AVX", "FMA3", "AVX2"], V3),
        (["AVX", "FMA3", "AVX2", "AVX512F", "AVX512_SKX"], V4),
    ],
)
def test_the_fastest_programs_that_the_cpu_can_run_are_used(cpu, tmp_path, features, level):
    cpu(*features)
    [program] = build.build_programs(["msom"])
    assert (program.parent, program.stem) == (tmp_path, f"msom-{level}")
    assert engines.versions("stan") == {"cmdstan": "2.99.0"}


@pytest.mark.parametrize("features", [[], ["AVX", "FMA3"]])
def test_an_older_cpu_builds_only_what_is_asked_for(cpu, features):
    cpu(*features)
    assert build.build_programs(["msom"]) == ["built msom"]


def test_a_named_cmdstan_builds(cpu, monkeypatch):
    cpu("X86_V3")
    monkeypatch.setenv("CMDSTAN", "mine")
    assert build.build_programs(["ssom"]) == ["built ssom"]
