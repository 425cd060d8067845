"""Pretrained models run wholly on the GPU, and give the CPU's answers."""

import ferrule
import pytest
from ferrule import genai
from gpus import NAME, gpu

from bench.compare import TOLERANCE, relative_error
from bench.language_models import export_path
from bench.models import SENTENCES, model_path, tokenize
from bench.workloads import WORKLOADS


@pytest.mark.parametrize("model", ["mobilenetv2", "resnet18", "minilm"])
def test_a_model_is_one_partition_and_matches_the_cpu(model):
    feeds = tokenize(SENTENCES) if model == "minilm" else WORKLOADS[model].feeds(1)
    session = ferrule.InferenceSession(model_path(model), providers=[gpu(strict=1)])
    assert len(session.explain()["partitions"]) == 1
    expected = ferrule.InferenceSession(model_path(model), providers=["cpu"]).run(None, feeds)
    assert relative_error(session.run(None, feeds), expected) <= TOLERANCE


@pytest.mark.parametrize(
    ("export", "judge"),
    # With 4-bit weights the CPU rounds activations, which the GPU and `reference` do not.
    [("smollm2-optimum", "cpu"), ("smollm2-genai-int4", "reference")],
)
def test_smollm2_gives_the_tokens_of_the_host(export, judge):
    def tokens_on(provider, device):
        model = genai.Model(export_path(export), providers=[provider])
        assert (model.info["in_place"], model.info["device"]) == (True, device)
        return model.generate("The capital of France is", max_new_tokens=6).tokens

    assert tokens_on(gpu(strict=1), NAME) == tokens_on(judge, judge)
